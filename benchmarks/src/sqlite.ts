// SQLite as a rival: the same document in one row, in WAL mode with synchronous FULL.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import type { Contender } from './contenders.js'

/** It takes minutes to compile, so it stays out of the lockfile and is installed when first measured. */
const HOME = fileURLToPath(new URL('../../node_modules/.cache/sqlite/', import.meta.url))

interface Database {
  exec(sql: string): void
  prepare(sql: string): { run(...values: string[]): void; get(): { text: string } }
  transaction(work: (edit: (document: unknown) => void) => void): { immediate(edit: unknown): void }
}

function load(): new (path: string, options: object) => Database {
  if (!fs.existsSync(`${HOME}node_modules/better-sqlite3/build/Release/better_sqlite3.node`)) {
    console.error('Compiling better-sqlite3...')
    fs.mkdirSync(HOME, { recursive: true })
    spawnSync('npm install --prefix . --no-audit --no-fund better-sqlite3@12', { cwd: HOME, shell: true })
  }
  return createRequire(HOME)('better-sqlite3')
}

export function sqlite(): Contender {
  const Sqlite = load()
  const opened = new Map<string, { update(edit: unknown): void; text(): string }>()
  const open = (path: string): NonNullable<ReturnType<typeof opened.get>> => {
    const known = opened.get(path)
    if (known) return known
    const database = new Sqlite(`${path}.db`, { timeout: 60_000 })
    database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL')
    database.exec('CREATE TABLE IF NOT EXISTS document (id INTEGER PRIMARY KEY, text TEXT)')
    database.prepare('INSERT OR IGNORE INTO document VALUES (1, ?)').run(fs.readFileSync(path, 'utf8'))
    const [read, write] = [
      database.prepare('SELECT text FROM document'),
      database.prepare('UPDATE document SET text = ?'),
    ]
    const { immediate } = database.transaction((edit) => {
      const document = JSON.parse(read.get().text)
      edit(document)
      write.run(JSON.stringify(document, null, 2))
    })
    opened.set(path, { update: immediate, text: () => read.get().text })
    return open(path)
  }
  return {
    lock: async () => () => {},
    update: async (path, edit) => open(path).update(edit),
    connect: (path) => void open(path),
    export: (path) => fs.writeFileSync(path, open(path).text()),
  }
}
