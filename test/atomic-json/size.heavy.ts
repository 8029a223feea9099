import { readFileSync } from 'node:fs'
import { json } from '@x/atomic-json'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { expect, test } from 'vitest'
import { actor } from '../support/actor.js'
import { fileWith } from '../support/scratch.js'

/** The peak memory of a new process that does `job`. */
async function peakOf(job, path) {
  const child = await actor()
  await child.run(job, path)
  const peak = await child.run(() => process.resourceUsage().maxRSS)
  await child.kill()
  return peak
}

test('a change to 60 MB with a comment takes under 3 times the memory of JSON.parse and stringify', async () => {
  // Made by another process, since on Linux a child's peak starts from its parent's size.
  const [plain, commented] = [fileWith(), fileWith()]
  await peakOf(
    (x, [plain, commented]) => {
      const row = (id) => ({ id, name: `service-${id}`, on: true, url: `https://example.com/api/${id}` })
      const text = JSON.stringify({ rows: Array.from({ length: 480_000 }, (_, id) => row(id)) }, null, 2)
      x.fs.writeFileSync(plain, text)
      x.fs.writeFileSync(commented, `// Services\n${text}`)
    },
    [plain, commented],
  )
  const native = await peakOf((x, path) => {
    x.fs.writeFileSync(path, JSON.stringify(JSON.parse(x.fs.readFileSync(path, 'utf8')), null, 2))
  }, plain)
  const ours = await peakOf((x, path) => {
    x.json.mutateSync(path, (doc) => void doc.rows.shift(), { fsync: false })
  }, commented)
  expect(readFileSync(commented, 'utf8').slice(0, 60)).toMatch(/^\/\/ Services\s.*"id": 1,/s)
  expect(ours / native).toBeLessThan(3)
})

// At this size, work that grew with the square would outlast the test's time limit.
test.each([
  ['JSON', json(), (n, more) => `  {"n": ${n}.0${more && ', "seen": true'}}, // ${n}\n`, '{"a": [\n', ']}'],
  ['TOML', toml(), (n, more) => `  { n = ${n}.0${more && ', seen = true'} }, # ${n}\n`, 'a = [\n', ']'],
  ['YAML', yaml(), (n, more) => `- n: ${n}.0 # ${n}\n${more && '  seen: true\n'}`, 'a:\n', ''],
])('100,000 edits to commented %s', (_, format, row, start, end) => {
  const context = { path: 'file', bigint: false, indent: '  ' }
  const rows = Array.from({ length: 100_000 }, (_, n) => n)
  const text = start + rows.map((n) => row(n, '')).join('') + end
  const a = rows.reverse().map((n) => ({ n, seen: true }))
  const edited = format.print({ a }, text, context)
  expect(edited === start + rows.map((n) => row(n, 'seen')).join('') + end).toBe(true)
})
