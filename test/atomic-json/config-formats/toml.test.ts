import { toml } from '@x/atomic-json/toml'
import { expect, test } from 'vitest'
import { CONTEXT, changed, failure } from './support.js'

const CONFIG = `# Settings
title   = 'Demo'  # shown
ratio = 1.0
mode = 0o644
born = 1979-05-27 07:32:00.123456-08:00
id = 9007199254740993
site.name="a"
ports = [
  # public
  80, # http
  443, # https
]

[owner]
  name = "Ann"
  # email = "a@example.com"

# The first
[[server]]
host = "a"
[server.tls]
on = true

# The second
[[server]]
host = "b"

[deps]
serde = { version = "1", opt.a = true }
`
const FIRST = '[[server]]\nhost = "a"\n[server.tls]\non = true\n'
const SECOND = '[[server]]\nhost = "b"\n'

test.each([
  ['a string keeps its quotes', (d) => (d.title = 'New'), "'Demo'", "'New'"],
  ['unless they cannot hold it', (d) => (d.title = "It's"), "'Demo'", '"It\'s"'],
  ['a float stays one', (d) => (d.ratio = 2), '1.0', '2.0'],
  ['an integer keeps its base', (d) => (d.mode = 0o600), '0o644', '0o600'],
  ['a long integer', (d) => d.id++, '740993', '740994'],
  ['a date', (d) => (d.born = new Date(0)), '1979-05-27 07:32:00.123456-08:00', '1970-01-01T00:00:00Z'],
  [
    'a copied date',
    (d) => (d.owner.born = d.born),
    '"Ann"\n',
    '"Ann"\n  born = 1979-05-27 07:32:00.123456-08:00\n',
  ],
  ['a new key at the top', (d) => (d['a b'] = Infinity), '# https\n]\n', '# https\n]\n"a b" = inf\n'],
  ['a new dotted key', (d) => (d.site.url = 'u'), 'name="a"\n', 'name="a"\nsite.url="u"\n'],
  ['a removed key', (d) => delete d.title, "title   = 'Demo'  # shown\n", ''],
  ['an appended item', (d) => d.ports.push(8), '# https\n', '# https\n  8,\n'],
  ['a removed item', (d) => d.ports.shift(), '  80, # http\n', ''],
  [
    'moved items',
    (d) => d.ports.reverse(),
    '  # public\n  80, # http\n  443, # https\n',
    '  443, # https\n  # public\n  80, # http\n',
  ],
  ['a new table', (d) => (d.log = { level: 1 }), 'true }\n', 'true }\n\n[log]\nlevel = 1\n'],
  ['a new table in a table', (d) => (d.owner.pet = { n: 1 }), '.com"\n', '.com"\n\n[owner.pet]\nn = 1\n'],
  ['a removed table', (d) => delete d.owner, '[owner]\n  name = "Ann"\n  # email = "a@example.com"\n\n', ''],
  ['an appended table', (d) => d.server.push({ host: 'c' }), SECOND, `${SECOND}\n[[server]]\nhost = "c"\n`],
  ['a removed first table', (d) => d.server.shift(), FIRST, ''],
  [
    'moved tables',
    (d) => d.server.reverse(),
    `# The first\n${FIRST}\n# The second\n${SECOND}`,
    `# The second\n${SECOND}\n# The first\n${FIRST}`,
  ],
  ['a table beside inline ones', (d) => (d.deps.log = { v: 2 }), 'true }\n', 'true }\nlog = { v = 2 }\n'],
  ['a key in an inline table', (d) => (d.deps.serde.opt.b = 1), 'opt.a = true', 'opt.a = true, opt.b = 1'],
])('changes only what differs: %s', (_, edit, before, after) => {
  const expected = CONFIG.replace(before, after)
  expect(changed(toml(), CONFIG, edit)).toBe(expected)
  const saved = (text) => text.trimEnd().replaceAll('\n', '\r\n')
  expect(changed(toml(), saved(CONFIG), edit)).toBe(saved(expected))
})

test.each([
  ['2020-01-01', '2021-02-03T00:00:00Z', '2021-02-03'],
  ['2020-01-01', '2021-02-03T04:00:00Z', '2021-02-03T04:00:00Z'],
  ['2020-01-01T01:00:00', '2021-02-03T04:00:00Z', '2021-02-03T04:00:00'],
])('a date in place of %s keeps its type if it can: %s', (old, date, spelling) => {
  expect(changed(toml(), `a = ${old}`, (d) => (d.a = new Date(date)))).toBe(`a = ${spelling}`)
})

test('writes a new document with its keys before its tables', () => {
  const doc = { a: { b: { c: [1, { d: 'x' }] } }, list: [{ n: 1 }, {}], top: true }
  expect(toml().print(doc, '', CONTEXT)).toBe(
    'top = true\n\n[a.b]\nc = [1, { d = "x" }]\n\n[[list]]\nn = 1\n\n[[list]]\n',
  )
})

test('a first key goes above the first table and its comment, and below a directive', () => {
  const text = '#:schema s.json\n# About a\n[a]\n'
  expect(changed(toml(), text, (d) => (d.k = 1))).toBe('#:schema s.json\nk = 1\n\n# About a\n[a]\n')
})

test('a string of several lines stays one, and reads the same with CRLF', () => {
  const text = 's = """\r\na\r\nb"""\r\n'
  expect(toml().parse(text, CONTEXT)).toEqual({ s: 'a\nb' })
  expect(changed(toml(), text, (d) => (d.s += '\n"c"'))).toBe('s = """\r\na\r\nb\r\n\\"c\\""""\r\n')
})

test('without bigint, a long integer is read rounded and written exactly', () => {
  const context = { ...CONTEXT, bigint: false }
  const edit = (text, change) => changed(toml(), text, change, context)
  expect(toml().parse('a = 9007199254740993', context)).toEqual({ a: 2 ** 53 })
  expect(edit('a = 9007199254740993', (d) => (d.b = d.a))).toBe('a = 9007199254740993\nb = 9007199254740993')
  const close = 'ids = [9007199254740992, 9007199254740993]'
  expect(edit(close, (d) => d.ids.push(1))).toBe(close.replace(']', ', 1]'))
  expect(() => edit(close, (d) => d.ids.shift())).toThrow(
    /several long integers round at \/ids\/0.*bigint: true/,
  )
})

test.each([
  [{ a: [null] }, 'null at /a/0'],
  [{ a: 2n ** 63n }, 'more than 64 bits at /a'],
  [{ a: '\ud800' }, 'surrogate pair at /a'],
  [[1], 'no object at the top level'],
])('refuses what TOML cannot hold: %#', (doc, message) => {
  expect(failure(() => toml().print(doc, '', CONTEXT))).toMatchObject({
    code: 'EJSONVALUE',
    message: expect.stringContaining(message),
  })
})

test.each(['key = hunter2', 'key = "hunter2', 'a = "hunter2"', 'day = 2021-02-30 # hunter2'])(
  'a parse error gives the line and quotes nothing: %s',
  (line) => {
    const error = failure(() => toml().parse(`a = "2021-02-30"\r\n${line}\r\n`, CONTEXT))
    expect(error).toMatchObject({ code: 'EJSONPARSE', line: 2 })
    expect(error.message).toContain('not valid TOML')
    expect(error.stack + error.cause).not.toContain('hunter2')
  },
)
