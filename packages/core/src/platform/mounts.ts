// Apart from `Platform`, since few callers need it and every bundle would carry it.
import { fs } from '../fs.js'
import { probe } from '../probe.js'
import { platform } from './index.js'

interface Mount {
  point: string
  type: string
  options: string[]
}

const unescaped = (text: string): string =>
  text.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)))

function parse(list: string, line: RegExp, decode = (point: string) => point): Mount[] {
  return [...list.matchAll(line)].map(([, point = '', type = '', options = '']) => ({
    point: decode(point),
    type,
    options: options.split(','),
  }))
}

const listLinux = () =>
  parse(fs.readFileSync('/proc/self/mounts', 'utf8'), /^\S+ (\S+) (\S+) (\S+)/gm, unescaped)

function listDarwin(): Mount[] {
  const { execFileSync } = process.getBuiltinModule('node:child_process')
  return parse(execFileSync('/sbin/mount', { encoding: 'utf8' }), / on (.+) \((\w+)/g)
}

/** Of two mounts at one point, the later hides the earlier. */
function holding(realPath: string, mounts: Mount[]): Mount | undefined {
  const above = mounts.filter(({ point }) => point === '/' || `${realPath}/`.startsWith(`${point}/`))
  return above.sort((a, b) => a.point.length - b.point.length).at(-1)
}

/** The system's name for the file system that holds a directory, such as "ext4" or "nfs4", if it tells. */
export function diskType(directory: string): string | undefined {
  const list = { linux: listLinux, darwin: listDarwin }[platform().name]
  return list && probe(() => holding(fs.realpathSync(directory), list())?.type)
}

/** The mount option, of NFS or SMB, by which other hosts are not told of this kind of kernel lock. */
export function optionHidingLocks(realPath: string, kind: 'flock' | 'posix'): string | undefined {
  if (platform().name !== 'linux') return undefined
  const hiding = ['nolock', 'nobrl', 'local_lock=all', `local_lock=${kind}`]
  return probe(() => holding(realPath, listLinux())?.options.find((option) => hiding.includes(option)))
}
