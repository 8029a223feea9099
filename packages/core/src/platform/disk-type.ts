// Apart from `Platform`, since only reports need it and every bundle would carry it.
import { fs } from '../fs.js'
import { probe } from '../probe.js'
import { platform } from './index.js'

type Mount = [point: string, type: string]

const LISTS: Record<string, () => Mount[]> = {
  linux: () =>
    [...fs.readFileSync('/proc/self/mounts', 'utf8').matchAll(/^\S+ (\S+) (\S+)/gm)].map(
      ([, point, type]) => [
        String(point).replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8))),
        String(type),
      ],
    ),
  darwin: () =>
    [
      ...process
        .getBuiltinModule('node:child_process')
        .execFileSync('/sbin/mount', { encoding: 'utf8' })
        .matchAll(/ on (.+) \((\w+)/g),
    ].map(([, point, type]) => [String(point), String(type)]),
}

/** The system's name for the file system that holds a directory, such as "ext4" or "nfs4", if it tells. */
export function diskType(directory: string): string | undefined {
  return probe(() => {
    const path = `${fs.realpathSync(directory)}/`
    const above = LISTS[platform().name]?.().filter(
      ([point]) => point === '/' || path.startsWith(`${point}/`),
    )
    // Of two mounts at one point, the later hides the earlier.
    return above?.sort(([a], [b]) => a.length - b.length).at(-1)?.[1]
  })
}
