// Brings a checkout up to date: installs when the lockfile has changed, then builds what has changed.
// It runs before anything is installed, so it is plain JavaScript with no dependencies.
//
// With --pack, as when npm packs us or installs us from git, it takes what is installed and compiles nothing.
// That is `prepack`, and for git `postprepare`, which npm runs in its clone. It would warn users of a `prepare`.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { buildRoot } from './build-root.js'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))

/** Runs a command quietly. @param {string} command */
function attempt(command) {
  const env = { ...process.env, TURBO_TELEMETRY_DISABLED: '1', TURBO_NO_UPDATE_NOTIFIER: '1' }
  // What npm was told for the command that called us is not meant for the ones that we call.
  for (const name of Object.keys(env)) {
    if (/^npm_config_(workspaces?|global|prefix|dry_run|json)$/i.test(name)) Reflect.deleteProperty(env, name)
  }
  return spawnSync(command, { shell: true, encoding: 'utf8', env })
}

/** Runs a command, and ends with its output if it fails. @param {string} command */
function must(command) {
  const { status, stdout, stderr } = attempt(command)
  if (status === 0) return
  console.error(`${stdout}${stderr}\n${command} failed`)
  process.exit(1)
}

const stamp = 'node_modules/.installed'
const wanted = `${createHash('sha256').update(readFileSync('package-lock.json')).digest('hex')} ${process.versions.modules}`

const packing = process.argv.includes('--pack')
const installed = packing
  ? existsSync('node_modules/turbo')
  : existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted

if (!installed) {
  console.error('Installing dependencies...')
  must('npm ci --include=dev --ignore-scripts --no-audit --no-fund')
}
if (!installed && !packing) {
  // fs-ext needs a compiler, so it stays out of the lockfile and the checkout works without it.
  // Without --save-dev, npm takes it for our optional peer and installs nothing.
  if (
    attempt('npm install --include=dev --save-dev --no-save --no-audit --no-fund fs-ext@2.1.1').status !== 0
  ) {
    console.error('fs-ext did not compile here, so the flock backend is left out.')
  }
  writeFileSync(stamp, wanted)
}
must('npm exec --no -- turbo run build --output-logs=errors-only')
buildRoot()
