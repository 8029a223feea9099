import * as parser from 'jsonc-parser'

export const jsonc = (): typeof parser => parser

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
