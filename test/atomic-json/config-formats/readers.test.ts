// Each edit is made twice: in the text, and in what the file's real reader saw there. It must then see the latter.
import { execFileSync } from 'node:child_process'
import { dotenv } from '@x/atomic-json/dotenv'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import fc from 'fast-check'
import { expect } from 'vitest'
import { installable, posix, succeeds, testWith } from '../../support/needs.js'
import { changed, isContainer } from './support.js'

const PYTHON = ['python3', '/usr/bin/python3'].find((name) => succeeds(name, '-c', 'import tomllib, yaml'))
const python = installable('Python 3.11 with PyYAML', PYTHON !== undefined, 'apt-get install python3-yaml')

/** Each scalar becomes its type and its text, and each tag a part of that. */
const READ = `
import json, sys, tomllib, yaml
class Tagged(str): pass
yaml.SafeLoader.add_multi_constructor('!', lambda loader, tag, node: Tagged(tag + ' ' + node.value))
def seen(value):
    if isinstance(value, dict): return {str(key): seen(member) for key, member in value.items()}
    return [seen(item) for item in value] if isinstance(value, list) else type(value).__name__ + ' ' + str(value)
load = tomllib.loads if sys.argv[1] == 'TOML' else yaml.safe_load
print(json.dumps([seen(load(text)) for text in json.load(sys.stdin.buffer)]))`
const inPython = (texts, { name }) =>
  JSON.parse(execFileSync(PYTHON, ['-c', READ, name], { input: JSON.stringify(texts), maxBuffer: 1e9 }))

function inSh(texts) {
  const show = (name) => `printf '%s\\1str %s\\0' ${name} "$${name}"`
  const namesIn = (text) => Array.from(text.matchAll(/^(?:export )?(\w+)=/gm), ([, name]) => name)
  const input = texts
    .map((text) => `(${text}\n${namesIn(text).map(show).join(';')}\nprintf '\\2')\n`)
    .join('')
  const all = execFileSync('sh', { input, env: { HOST: 'h' }, encoding: 'utf8', maxBuffer: 1e9 }).split(
    '\x02',
  )
  return all.map((one) =>
    Object.fromEntries(
      one
        .split('\0')
        .slice(0, -1)
        .map((pair) => pair.split('\x01')),
    ),
  )
}

const YAML = `pw: !secret db_pw # why
web:
  # How
  mode: 0644
  become: yes
  py: 3.10
  run: |
    make
  ports:
  - 0x1F
  - at: 2001-12-14
    in: [1.0, !Ref b, {c: 12:30, d: "e"}]
  - - >-
      folded
      text
    - plain
      and long
last: |
  no line end`
const TOML = `lr = 1.0 # why
day = 1979-05-27
site.at = 07:32:00.123456
site.in = [2.0, { e.f = 3e2, g = '''
h''' }]

[dev] # how
mode = 0o644
[other.deep]
local = 1979-05-28T07:32:00
[dev.late]
[[job]]
rate = 5.0
[job.then]
[[job]]
n = 7
`
// biome-ignore lint/suspicious/noTemplateCurlyInString: these are the shell's
const ENV = 'URL=${HOST}/x # why\nexport PW=abc#123\nQ="$HOST \\$1"\nRAW=\'$x\'\nEMPTY=\nLONG="a\nb" # c\n'

/** Most equal a value in a sample, whose text they must not take. */
const STRINGS = [
  'db_pw',
  'yes',
  'b',
  '12:30',
  '2024-1-2',
  '1_0',
  'a?b',
  '=',
  'pa$word',
  'a=1&b=2',
  "it's",
  'x\ny',
  '',
  'abc',
  '~',
]
const VALUES = [...STRINGS, 1, 2, 644, 31, [1], { mode: 644 }]
const seen = (value) => {
  if (!isContainer(value)) return `${typeof value === 'string' ? 'str' : 'int'} ${value}`
  return Array.isArray(value) ? value.map(seen) : { mode: seen(value.mode) }
}

const pathsIn = (value, path = []) =>
  Object.entries(isContainer(value) ? value : {}).flatMap(([key, member]) => [
    [...path, key],
    ...pathsIn(member, [...path, key]),
  ])
const at = (doc, path) => path.reduce((value, key) => value[key], doc)

/** An edit of a document such as `doc`, as a function of that and of how it holds a new value. */
function editOf(doc, [kind, which, where, fresh], name) {
  const paths = pathsIn(doc)
  const [...parent] = paths[which % paths.length]
  const key = parent.pop()
  const isInside = (path) => `${path},`.startsWith(`${[...parent, key]},`)
  const homes = [[], ...paths.filter((path) => isContainer(at(doc, path)) && !isInside(path))]
  const home = kind === 'rename' ? parent : homes[where % homes.length]
  // Of equal items in one list, nothing tells which is the new one. Nor does an equal value show as set.
  const twin = kind === 'add' || kind === 'set' ? fresh : at(doc, parent)[key]
  const list = at(doc, kind === 'set' ? parent : home)
  if ((Array.isArray(list) && list.includes(twin)) || at(doc, parent)[key] === fresh) return () => {}
  return (root, convert) => {
    const [from, to] = [at(root, parent), at(root, home)]
    const isNew = kind === 'set' || kind === 'add'
    const value = isNew ? convert(fresh) : kind === 'delete' || from[key]
    if (kind === 'set') from[key] = value
    else if (kind !== 'add' && kind !== 'copy') Array.isArray(from) ? from.splice(key, 1) : delete from[key]
    if (kind === 'set' || kind === 'delete') return
    const placed = kind === 'copy' && where % 2 ? structuredClone(value) : value
    if (Array.isArray(to)) to.splice(where % (to.length + 1), 0, placed)
    else to[name] = placed
  }
}

for (const [format, sample, read, need] of [
  [yaml(), YAML, inPython, python],
  [toml(), TOML, inPython, python],
  [dotenv(), ENV, inSh, posix],
]) {
  testWith(need)(`${format.name}: the real reader sees each edit, and no other change`, () => {
    const kind = fc.constantFrom('set', 'add', 'delete', 'rename', 'move', 'copy')
    const step = fc.tuple(kind, fc.nat(), fc.nat(), fc.constantFrom(...(format.flat ? STRINGS : VALUES)))
    const numRuns = 30 * Number(process.env.SEEDS ?? 1)
    const cases = fc.sample(fc.tuple(step, step, step), { seed: 1, numRuns }).flatMap((steps) => {
      let after = sample
      return steps.flatMap((each, index) => {
        const [before, doc] = [after, format.parse(after, { path: 'f' })]
        const edit = editOf(doc, each, `k${index}`)
        after = changed(format, before, (doc) => edit(doc, structuredClone))
        return { before, after, edit, isSet: each[0] === 'set' }
      })
    })
    const texts = [sample, ...cases.map(({ after }) => after)]
    const views = read(texts, format)
    for (const [index, { before, after, edit, isSet }] of cases.entries()) {
      const [old, found] = [views[texts.indexOf(before)], views[index + 1]]
      const wanted = structuredClone(old)
      edit(wanted, seen)
      // A value that is set over one of a type that we do not have may keep that type.
      for (const path of isSet && !format.flat ? pathsIn(wanted) : []) {
        const [was, now] = [old, found].map(
          (view) => `${path.reduce((value, key) => value?.[key], view)}`.split(' ')[0],
        )
        if (was === now && /^(Tagged|float|bool|date|int)$/.test(was) && at(wanted, path) !== at(old, path))
          at(wanted, path.slice(0, -1))[path.at(-1)] = at(found, path)
      }
      expect(found, `${before}\n=>\n${after}`).toEqual(wanted)
    }
  })
}
