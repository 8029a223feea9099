import type * as Jsonc from 'jsonc-parser'

/** The build renames this to `require`. */
declare function literalRequire(name: string): typeof Jsonc

let loaded: typeof Jsonc | undefined

/** jsonc-parser, loaded on first use. The load is synchronous because the Sync forms need it too. */
export function jsonc(): typeof Jsonc {
  loaded ??= load()
  return loaded
}

function load(): typeof Jsonc {
  try {
    return process.getBuiltinModule('node:module').createRequire(import.meta.url)('jsonc-parser')
  } catch (error) {
    // In an application's bundle there is nothing to resolve. A bundler follows the literal call below
    // instead, which names the ES build because the UMD one hides its own imports from bundlers.
    try {
      return literalRequire('jsonc-parser/lib/esm/main.js')
    } catch {
      throw error
    }
  }
}

/** jsonc-parser's `SyntaxKind`, which as an ambient const enum cannot be imported. */
export const Token = {
  openBrace: 1,
  closeBrace: 2,
  openBracket: 3,
  closeBracket: 4,
  comma: 5,
  colon: 6,
  lineComment: 12,
  blockComment: 13,
  lineBreak: 14,
  space: 15,
  end: 17,
} as const

export const opens = (token: number): boolean => token === Token.openBrace || token === Token.openBracket
export const closes = (token: number): boolean => token === Token.closeBrace || token === Token.closeBracket
export const isTrivia = (token: number): boolean => token >= Token.lineComment && token <= Token.space
