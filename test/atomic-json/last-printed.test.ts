// A thread remembers the text that it printed last. That may save work, and must change no result.
import { readFileSync, writeFileSync } from 'node:fs'
import { mutateSync } from '@x/atomic-json'
import { afterEach, expect, test, vi } from 'vitest'
import { fileWith } from '../support/scratch.js'

afterEach(() => vi.restoreAllMocks())

const bump = (doc) => void doc.n++

test('a document is printed once for a change, where this thread wrote it last', () => {
  const file = fileWith('{"n":0}')
  const stringify = vi.spyOn(JSON, 'stringify')
  const printings = () => {
    stringify.mockClear()
    mutateSync(file, bump)
    return stringify.mock.calls.filter(([value]) => value?.n !== undefined).length
  }
  expect([printings(), printings()]).toEqual([2, 1])
})

test("another program's save of the same length and value keeps its own spelling", () => {
  const file = fileWith('{"n":0,"size":100}')
  mutateSync(file, bump)
  writeFileSync(file, '{"n":1,"size":1e2}')
  mutateSync(file, bump)
  expect(readFileSync(file, 'utf8')).toBe('{"n":2,"size":1e2}')
})

test('the next change reads it by its own options', () => {
  const file = fileWith('{}')
  mutateSync(file, () => ({ id: 2 ** 60 }))
  expect(mutateSync(file, () => {}, { bigint: true }).id).toBe(1152921504606847000n)
  expect(() => mutateSync(file, () => {}, { maxBytes: 10 })).toThrow(/larger than 10 bytes/)
})
