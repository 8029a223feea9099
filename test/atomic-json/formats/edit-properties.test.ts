import fc from 'fast-check'
import { expect, test } from 'vitest'
import { put } from '../../../packages/atomic-json/src/document/tree.js'
import { change, parse, replace } from '../change.js'

const settings = { seed: 20261225, numRuns: 100 * Number(process.env.SEEDS ?? 1) }

const key = fc.constantFrom('a', 'b', 'c', 'd', '0', '7', '10', '', '__proto__', 'é', '//', 'x": 1')
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false, 0, 1, 2, 12, -1.5, 1e21, '', 'a', '*/', 'ü\n"', '\ud800'),
    fc.array(tie('value'), { maxLength: 6 }),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  ),
}))

// A messy document is a tree of text pieces, so that a test knows each piece's bytes without parsing.
const trivia = fc
  .array(fc.constantFrom(' ', '\t', '\n', '\r\n', '\n  ', '\n\n', '/*#*/', '/*#\n,]*/', '//#"\n'), {
    maxLength: 2,
  })
  .map((parts) => parts.join(''))
const spelling = fc.constantFrom(
  ...[
    '1',
    '1.0',
    '1e3',
    '-0',
    '2.50',
    '1e999',
    '1234567890123456789',
    '-9876543210987654321',
    'null',
    'true',
  ],
  ...['"a"', '"\\u0061"', '"\\/"', '"é"', '"// no comment"'],
)
const { messy } = fc.letrec((tie) => ({
  messy: fc.oneof(
    { maxDepth: 3 },
    spelling,
    ...[true, false].map((isArray) =>
      fc.record({
        isArray: fc.constant(isArray),
        members: fc.array(
          fc.record({ key, gaps: fc.tuple(trivia, trivia, trivia, trivia), node: tie('messy') }),
          {
            maxLength: 6,
          },
        ),
        comma: fc.boolean(),
        tail: trivia,
      }),
    ),
  ),
}))

function spell(node) {
  if (typeof node === 'string') return node
  const members = node.members.map(({ key, gaps, node: child }) => {
    const name = node.isArray ? '' : `${JSON.stringify(key)}${gaps[1]}:${gaps[2]}`
    return gaps[0] + name + spell(child) + gaps[3]
  })
  const inner = members.join(',') + (node.comma && members.length > 0 ? ',' : '') + node.tail
  return node.isArray ? `[${inner}]` : `{${inner}}`
}

/** The members that count: of duplicates, the last. */
const visible = ({ isArray, members }) =>
  members
    .map((member, index) => [isArray ? index : member.key, member])
    .filter(([name], index, all) => all.findLastIndex(([other]) => other === name) === index)

function leaves(node, path = []) {
  if (typeof node === 'string') return []
  return visible(node).flatMap(([name, member]) =>
    typeof member.node === 'string' ? [{ path, name, member }] : leaves(member.node, [...path, name]),
  )
}

const isContainer = (item) => typeof item === 'object' && item !== null
const containers = (doc) => (isContainer(doc) ? [doc, ...Object.values(doc).flatMap(containers)] : [])
const clone = (item) => JSON.parse(JSON.stringify(item))
const canonical = (doc) => JSON.stringify(doc, (_, item) => (item === Infinity ? '1e999' : item))

const step = fc.record({
  kind: fc.constantFrom('put', 'remove', 'reorder', 'move'),
  where: fc.nat(),
  at: fc.nat(),
  key,
  value,
})

function apply(doc, { kind, where, at, key, value }) {
  const all = containers(doc)
  if (all.length === 0) return
  const target = all[where % all.length]
  const names = Object.keys(target)
  const name = names[at % names.length]
  const insert = (into, item) =>
    Array.isArray(into) ? into.splice(at % (into.length + 1), where % 2, item) : put(into, key, item)
  if (kind === 'put') insert(target, clone(value))
  else if (name !== undefined) {
    const item = target[name]
    if (Array.isArray(target)) target.splice(Number(name), 1)
    else delete target[name]
    if (kind === 'reorder') Array.isArray(target) ? target.unshift(item) : put(target, name, item)
    if (kind === 'move') insert(doc, item)
  }
}

const steps = fc.array(step, { maxLength: 5 })
const applyAll = (list) => (doc) => {
  for (const one of list) apply(doc, one)
}

test('after any edits to any text, the result parses to the new document, with no integer rounded', () => {
  fc.assert(
    fc.property(trivia, messy, trivia, steps, (top, node, bottom, list) => {
      const text = top + spell(node) + bottom
      const expected = parse(text, { bigint: true })
      applyAll(list)(expected)
      const after = change(text, applyAll(list))
      const exact = (doc) =>
        JSON.stringify(doc, (_, item) => (typeof item === 'bigint' || item === Infinity ? `${item}n` : item))
      expect(exact(parse(after, { bigint: true }))).toBe(exact(expected))
      expect(after.startsWith(top) && after.endsWith(bottom)).toBe(true)
    }),
    settings,
  )
})

test('any text can be made to hold any value', () => {
  fc.assert(
    fc.property(messy, value, (node, next) => {
      expect(canonical(parse(replace(spell(node), next)))).toBe(canonical(next))
    }),
    settings,
  )
})

test('changing some values changes their text and not one byte more', () => {
  fc.assert(
    fc.property(messy, fc.array(fc.nat(), { maxLength: 3 }), (original, picks) => {
      const node = structuredClone(original)
      const text = spell(node)
      const all = leaves(node)
      const chosen = all.length === 0 ? [] : picks.map((pick) => all[pick % all.length])
      const after = change(text, (doc) => {
        for (const { path, name, member } of chosen) {
          put(
            path.reduce((parent, part) => parent[part], doc),
            name,
            42,
          )
          member.node = '42'
        }
      })
      expect(after).toBe(spell(node))
    }),
    settings,
  )
})

test('adding members removes no comment and respells nothing', () => {
  const tokens = (text) => text.match(/\/\*[^*]*\*\/|\/\/.*|"(?:[^"\\]|\\.)*"|[\w.+-]+/g) ?? []
  fc.assert(
    fc.property(messy, fc.nat(), fc.nat(), (node, where, at) => {
      const text = spell(node)
      const after = change(text, (doc) => {
        const all = containers(doc)
        const target = all[where % all.length]
        if (Array.isArray(target)) target.splice(at % (target.length + 1), 0, 'new')
        else if (target) target.new = 'new'
      })
      expect(tokens(after).filter((token) => token !== '"new"')).toEqual(tokens(text))
    }),
    settings,
  )
})

test('removing and reordering leave the text of every other item whole', () => {
  fc.assert(
    fc.property(fc.array(messy, { minLength: 1, maxLength: 7 }), fc.nat(), (nodes, at) => {
      const items = nodes.map((node, index) => `{"n":${index},"v":${spell(node)}}`)
      const gone = at % items.length
      const after = change(`[${items.join(', ')}]`, (list) => list.toSpliced(gone, 1).reverse())
      expect(after).toBe(`[${items.toSpliced(gone, 1).reverse().join(', ')}]`)
    }),
    settings,
  )
})

const indent = fc.constantFrom('  ', '\t', '    ')

test('the editor and the native path write a plain document alike', () => {
  fc.assert(
    fc.property(value, indent, steps, (doc, space, list) => {
      const text = `${JSON.stringify({ doc }, null, space)}\n`
      expect(change(`${text}//`, applyAll(list))).toBe(`${change(text, applyAll(list))}//`)
    }),
    settings,
  )
})
