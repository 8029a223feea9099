// Writes that are killed part way. `write` travels to the release's process as text, and runs among the `files`.
// `next` is the following writer, in the release or here. Each is given a function that loads a package.
import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const PAIR = { 'a.json': '{"n":1}', 'b.json': '{"n":1}' }

export const CRASHES = {
  mutate: {
    files: { 'a.json': '{"n":1}' },
    write: (load) => load('atomic-json').mutateSync('a.json', (doc) => void doc.n++),
    next: (load, dir) => load('atomic-json').mutate(join(dir, 'a.json'), (doc) => ({ ...doc, next: true })),
  },
  transaction: {
    files: PAIR,
    write: (load) =>
      load('atomic-json').transactionSync(['a.json', 'b.json'], (docs) =>
        docs.forEach((doc) => void doc.n++),
      ),
    // One at a time, and the record's home last, so that each file's own stage must lead to the outcome.
    async next(load, dir) {
      for (const name of ['b.json', 'a.json'])
        await load('atomic-json').mutate(join(dir, name), (doc) => ({ ...doc, next: true }))
    },
  },
  append: {
    since: '0.2.0',
    files: { log: 'first\n' },
    write: (load) => load('atomic-file').appendFileSync('log', 'the second\n'),
    next: (load, dir) => load('atomic-file').appendFile(join(dir, 'log'), 'next\n'),
  },
}

/**
 * Runs `scene(load, argument)` with the packages at `anchor`, in a process that is killed at that step, or else at
 * the scene's end. Says whether it came to the step.
 */
export function playUntil(step, anchor, cwd, scene, argument) {
  const program = `const fs = require('node:fs'); (${dieAt})(fs, ${step})
    const load = (entry) => require('node:module').createRequire(${JSON.stringify(anchor)})('@x/' + entry)
    Promise.resolve((${scene})(load, ${JSON.stringify(argument)})).then(() => process.kill(process.pid, 'SIGTERM'))`
  const { signal, stderr } = spawnSync(process.execPath, ['-e', program], { cwd, encoding: 'utf8' })
  if (!signal) throw new Error(stderr)
  return signal === 'SIGKILL'
}

/** Each call that changes the disk is a step. Half way through a write is another. */
function dieAt(fs, left) {
  for (const call of ['open', 'write', 'rename', 'link', 'unlink', 'mkdir', 'rmdir']) {
    const real = fs[`${call}Sync`]
    fs[`${call}Sync`] = (...args) => {
      const changes = call !== 'open' || args[1] === 'wx' || args[1] & fs.constants.O_CREAT
      if (changes && --left === 0) process.kill(process.pid, 'SIGKILL')
      if (call === 'write' && --left === 0) {
        const bytes = Buffer.from(args[1])
        real(args[0], bytes, 0, bytes.length >> 1, args[4])
        process.kill(process.pid, 'SIGKILL')
      }
      return real(...args)
    }
  }
}

/** The content of each of the user's files. */
export const outcomeIn = (dir) =>
  Object.fromEntries(
    readdirSync(dir)
      .filter((name) => !/\.(stage|lock)/.test(name))
      .map((name) => [name, readFileSync(join(dir, name), 'utf8')]),
  )
