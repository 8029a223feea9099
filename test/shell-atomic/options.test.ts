import {
  atomicWriteScript,
  captureScript,
  parseOutput,
  quote,
  restoreScript,
  terminalScripts,
} from '@x/shell-atomic'
import { expect, test } from 'vitest'

const terminal = { shell: 'bash', dir: '/d' }
const wrap = (...args) => terminalScripts(terminal).wrap(...args)

test.each([
  [() => atomicWriteScript(), /"options".*plain object; got undefined/],
  [
    () => atomicWriteScript({ shell: 'fish', path: 'p', from: ':' }),
    /"shell".*"bash", "zsh" or "sh"; got "fish"/,
  ],
  [() => atomicWriteScript({ shell: 'sh', path: '', from: ':' }), /"path".*a path; got ""/],
  [() => atomicWriteScript({ shell: 'sh', path: 'p', from: '' }), /"from".*a command; got ""/],
  [() => restoreScript({ shell: 'sh', path: 3 }), /"path".*string or a Uint8Array; got 3/],
  [
    () => captureScript({ shell: 'sh', path: 'p', excludes: [] }),
    /keys among shell, path, exclude; got "excludes"/,
  ],
  [() => captureScript({ shell: 'sh', path: 'p', exclude: 'A' }), /"exclude".*an array.*got "A"/],
  [() => terminalScripts({ ...terminal, exclude: ['A', 'x) ran'] }), /"exclude\[1\]".*got "x\) ran"/],
  [() => terminalScripts({ ...terminal, definitions: 1 }), /"definitions".*true or false; got 1/],
  [() => terminalScripts({ ...terminal, executable: 'bash' }), /"executable".*absolute path.*got "bash"/],
  [() => wrap(), /"command".*got undefined/],
  [() => wrap(':', { cwd: '' }), /"cwd".*a path/],
  [() => wrap(':', { env: new Map() }), /"env".*plain object/],
  [() => wrap(':', { env: { 'a-b': '1' } }), /"env".*variable names; got "a-b"/],
  [() => wrap(':', { env: { A: 'secret\0' } }), /"env.A".*; got text with a NUL byte\.$/],
  [() => wrap(':', { marker: 'a\nb' }), /"marker".*one non-empty line/],
  [() => quote('\ud800'), /"text".*lone surrogate/],
  [() => quote(Uint8Array.of(0)), /"text".*NUL/],
  [() => parseOutput(Buffer.from('ab'), 'M'), /"text".*a string; got 2 bytes/],
])('a bad option is named: %s', (call, message) => {
  const expected = {
    name: 'TypeError',
    code: 'ERR_INVALID_ARG_VALUE',
    message: expect.stringMatching(message),
  }
  expect(call).toThrow(expect.objectContaining(expected))
})

test.each([
  ['M:0:/a:M\n', '', '/a', 0],
  ['out\nM:255:/a:b\nc:M\nlate', 'out\nlate', '/a:b\nc', 255],
  ['out\r\nM:1:/:M\r\n', 'out\r\n', '/', 1],
  ['M M:3:x M:0:/a:M\n', 'M M:3:x ', '/a', 0],
  ['M:1:/a:M\nbye\nM:7:/a:M\n', 'bye\n', '/a', 7],
  ['out M:0:/cut', 'out M:0:/cut', undefined, undefined],
])('parseOutput splits %j', (text, output, cwd, exitCode) => {
  expect(parseOutput(text, 'M')).toEqual({ output, cwd, exitCode })
})
