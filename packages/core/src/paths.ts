import { isFileUrl, refuse } from './options.js'
import { platform } from './platform/index.js'

export const paths = process.getBuiltinModule('node:path')

/** A path, or a `file:` URL. */
export type PathLike = string | URL

/** `..` is left for the file system to resolve: after a symlink it does not mean what it seems to. */
export function against(directory: string, path: string): string {
  if (!platform().resolvesDotsBySpelling) return path.startsWith('/') ? path : inside(directory, path)
  // A path that can only name a directory goes on saying so.
  const resolved = paths.resolve(directory, path)
  return /[\\/]\.{0,2}$/.test(path) && !resolved.endsWith(paths.sep) ? `${resolved}/` : resolved
}

export function inside(directory: string, name: string): string {
  return directory.endsWith(paths.sep) ? directory + name : directory + paths.sep + name
}

/** Checks a caller's path, and fixes its meaning against a later change of directory. */
export function absolute(path: unknown, name = 'path'): string {
  if (typeof path === 'string' && path !== '' && !path.includes('\0'))
    return path[0] === '/' && !platform().resolvesDotsBySpelling ? path : against(process.cwd(), path)
  if (isFileUrl(path)) {
    return absolute(process.getBuiltinModule('node:url').fileURLToPath(path.href), name)
  }
  return refuse(name, 'a non-empty path or a file: URL', path)
}

export const NAME_MAX = 255

/** The path of a file that belongs beside `path`. A name that would not fit is cut, and ends in a hash. */
export function sidecar(path: string, prefix: string, suffix: string): string {
  const cut = path.lastIndexOf(paths.sep) + 1
  let name = path.slice(cut)
  const room = NAME_MAX - prefix.length - suffix.length
  if (name.length * 3 > room && Buffer.byteLength(name) > room) {
    const hash = process.getBuiltinModule('node:crypto').createHash('sha256').update(name).digest('hex')
    const { read } = new TextEncoder().encodeInto(name, new Uint8Array(200))
    name = `${name.slice(0, read)}~${hash.slice(0, 32)}`
  }
  return path.slice(0, cut) + prefix + name + suffix
}
