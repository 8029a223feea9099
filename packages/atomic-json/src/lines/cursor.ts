// A reader's place in a log. An offset alone is not enough: the log may have been replaced, or emptied and filled again.
import type { BigIntStats } from 'node:fs'
import type { Rule } from '@x/core'

export interface Position {
  /** Just past the last line that was given, and that line's number. */
  offset: number
  line: number
  /** The bytes that end at `offset`: that line, and more if it is short. They must still be there. */
  tail: Buffer
  /** The file, once one has been seen. */
  file?: BigIntStats
}

const CURSOR = /^(\d{1,15})\.(\d{1,15})\.(\d{1,9})\.(\d+)\.([\w-]{22})$/

export const aCursor: Rule = [
  'a cursor from entries(), or "end"',
  (value) => value === 'end' || (typeof value === 'string' && CURSOR.test(value)),
]

/** An inode number is used again, but not with the same birth. Where none is kept, Node gives the last change. */
const birthOf = (file: BigIntStats): bigint => (file.birthtimeNs === file.ctimeNs ? 0n : file.birthtimeNs)

function digestOf(file: BigIntStats, tail: Buffer): string {
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256')
  return hash.update(`${file.ino} `).update(tail).digest('base64url').slice(0, 22)
}

export function cursorOf({ offset, line, tail }: Position, file: BigIntStats): string {
  return [offset, line, tail.length, birthOf(file), digestOf(file, tail)].join('.')
}

/** Where a cursor points in this file, whose bytes `read` gives; `undefined` if it is from another. */
export async function positionOf(
  cursor: string,
  file: BigIntStats,
  read: (start: number, length: number) => Promise<Buffer>,
): Promise<Position | undefined> {
  const fields = cursor.split('.')
  const [offset = 0, line = 0, length = 0] = fields.map(Number)
  if (length > offset || offset > file.size || !['0', `${file.birthtimeNs}`].includes(`${fields[3]}`)) return
  const tail = await read(offset - length, length)
  return digestOf(file, tail) === fields[4] ? { offset, line, tail, file } : undefined
}
