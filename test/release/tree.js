// A directory as text: for each path, its mode in octal, its mtime in ms after the oldest, and its content or target.
import fs from 'node:fs'
import { dirname, join } from 'node:path'

/** Records name inodes, and a copy has others. So an inode is stored as the path that had it. */
const INODE = /("(?:inode|homeInode)":"?)(\d+|<[^>]*>)/g

export function readTree(dir) {
  const found = ['.', ...fs.readdirSync(dir, { recursive: true }).sort()]
    .map((path) => ({ path, stats: fs.lstatSync(join(dir, path)) }))
    .filter(
      ({ path, stats }) => !stats.isSocket() && !fs.lstatSync(join(dir, dirname(path))).isSymbolicLink(),
    )
  const oldest = Math.min(...found.map(({ stats }) => stats.mtimeMs))
  const named = (_, key, inode) => `${key}<${found.find(({ stats }) => String(stats.ino) === inode).path}>`
  const lines = found.slice(1).map(({ path, stats }) => {
    const read = stats.isSymbolicLink() ? fs.readlinkSync : fs.readFileSync
    const content = stats.isDirectory() ? '' : read(join(dir, path), 'utf8').replace(INODE, named)
    return [path, `${stats.mode.toString(8)} ${Math.round(stats.mtimeMs - oldest)} ${content}`]
  })
  return Object.fromEntries(lines)
}

/** `oldest` is the mtime that the others are counted from. */
export function writeTree(dir, tree, oldest) {
  const entries = Object.entries(tree).map(([path, line]) => {
    const [, mode, ms, content] = /^(\d+) (\d+) (.*)$/s.exec(line)
    return {
      path: join(dir, path),
      mode: Number.parseInt(mode, 8),
      time: new Date(oldest + Number(ms)),
      content,
    }
  })
  const is = (type, mode) => (mode & fs.constants.S_IFMT) === fs.constants[type]
  for (const { path, mode, content } of entries) {
    if (is('S_IFDIR', mode)) fs.mkdirSync(path)
    else if (is('S_IFLNK', mode)) fs.symlinkSync(content, path)
    else fs.writeFileSync(path, '')
  }
  const numbered = (_, key, path) => key + fs.lstatSync(join(dir, path.slice(1, -1)), { bigint: true }).ino
  for (const { path, mode, time, content } of entries) {
    if (is('S_IFREG', mode)) fs.writeFileSync(path, content.replace(INODE, numbered))
    if (!is('S_IFLNK', mode)) fs.chmodSync(path, mode & 0o7777)
    fs.lutimesSync(path, time, time)
  }
}
