import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'

const pages = [
  'README.md',
  ...readdirSync('docs', { recursive: true }).map((name) => join('docs', name)),
  ...['packages', 'examples'].flatMap((dir) => readdirSync(dir).map((name) => join(dir, name, 'README.md'))),
].filter((path) => path.endsWith('.md') && existsSync(path))
const textOf = (page) => readFileSync(page, 'utf8')

test('every code sample type-checks', () => {
  // Inside the checkout, so that the packages resolve.
  mkdirSync('.turbo', { recursive: true })
  const dir = mkdtempSync('.turbo/samples-')
  onTestFinished(() => rmSync(dir, { recursive: true }))
  const files = pages.flatMap((page) =>
    [...textOf(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => {
      const file = join(dir, `${page.replace(/\W/g, '-')}-${index + 1}.mts`)
      writeFileSync(file, code)
      return file
    }),
  )
  expect(files.length).toBeGreaterThan(20)
  const flags =
    '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node'.split(
      ' ',
    )
  const { status, stdout } = spawnSync(
    process.execPath,
    ['node_modules/typescript/bin/tsc', ...flags, ...files],
    { encoding: 'utf8' },
  )
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' })
})

test('every link within the project leads somewhere', () => {
  const anchorsOf = (page) =>
    [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = pages.flatMap((page) =>
    [
      ...textOf(page)
        .replace(/^```.*?^```/gms, '')
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))
      })
      .map(([link]) => `${page}: ${link}`),
  )
  expect(broken).toEqual([])
})
