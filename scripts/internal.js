// Every file that a new process loads delays it, so a package gives the layers above it one file. That file,
// internal.js, holds all the code of src/internal.ts, and the package's other entries take theirs from it.
import { resolve } from 'node:path'

export const INTERNAL = 'src/internal.ts'

/** @type {import('rolldown').Plugin} */
export const oneInternalFile = {
  name: 'one-internal-file',
  outputOptions: (options) => ({
    ...options,
    codeSplitting: { groups: [{ name: 'internal', test: (id) => id === resolve(INTERNAL) }] },
    minifyInternalExports: false,
  }),
  // The bundler puts the code in a shared file, behind an entry that only re-exports it. The code can take
  // that entry's place if it has the same names.
  generateBundle(_, bundle) {
    const chunks = Object.values(bundle).filter((file) => file.type === 'chunk')
    const entry = chunks.find(({ name, isEntry }) => name === 'internal' && isEntry)
    const code = chunks.find(({ name, isEntry }) => name === 'internal' && !isEntry)
    if (!entry || !code) return
    const renamed = entry.exports.filter(
      (name) => !code.exports.includes(name) || code.exports.includes(`${name}$1`),
    )
    if (renamed.length > 0) {
      return this.warn(`${INTERNAL} costs one more file, for its aliases or clashing names: ${renamed}`)
    }
    entry.code = code.code
    delete bundle[code.fileName]
    for (const chunk of chunks)
      chunk.code = chunk.code.replaceAll(`./${code.fileName}`, `./${entry.fileName}`)
  },
}
