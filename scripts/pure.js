// A package is one file, so an application's bundler must drop what is unused statement by statement. It
// keeps any top-level constant whose value it cannot prove harmless, and with it all that the value names.

/** @typedef {import('rolldown/utils').ESTree.Node} Node */

const HARMLESS = /^(Literal|Identifier|ArrowFunctionExpression|FunctionExpression)$/

/** @param {Node | null} node @returns {boolean} */
function isHarmless(node) {
  if (node?.type === 'ArrayExpression') return node.elements.every(isHarmless)
  if (node?.type === 'ObjectExpression') return node.properties.every(isHarmless)
  if (node?.type === 'Property') return !node.computed && isHarmless(node.value)
  return !node || HARMLESS.test(node.type)
}

/**
 * Marks the value of every top-level constant as having no side effects, which is true of our source.
 * @type {import('rolldown').Plugin}
 */
export const pureConstants = {
  name: 'pure-constants',
  renderChunk(code, _, { format }) {
    if (format !== 'es') return
    const values = this.parse(code)
      .body.flatMap((node) => (node.type === 'VariableDeclaration' ? node.declarations : []))
      .flatMap(({ id, init }) => (id.type === 'Identifier' && init && !isHarmless(init) ? [init] : []))
    return values.reduceRight(
      (text, { start, end }) =>
        `${text.slice(0, start)}/* @__PURE__ */ (() => (${text.slice(start, end)}))()${text.slice(end)}`,
      code,
    )
  },
}
