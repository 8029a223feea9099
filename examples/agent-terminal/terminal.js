// An agent's terminal tool: each command gets a new shell, yet exports, functions and `cd` carry on, even between
// commands that run at once.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { parseOutput, terminalScripts } from '@x/shell-atomic'

const terminal = terminalScripts({
  shell: 'bash',
  dir: join(tmpdir(), `agent-${randomUUID()}`),
  exclude: ['*_API_KEY', '*_TOKEN'],
  definitions: true,
})

/** The script goes by standard input, so its length has no limit. `ssh` or `docker exec -i` would do as well. */
async function bash(script, ...flags) {
  const child = spawn('bash', flags, { stdio: ['pipe', 'pipe', 'inherit'] })
  child.stdin.end(script)
  const [stdout, [status]] = await Promise.all([text(child.stdout), once(child, 'close')])
  return { stdout, status }
}

async function run(command, options) {
  const marker = randomUUID()
  const { stdout } = await bash(terminal.wrap(command, { ...options, marker }))
  return parseOutput(stdout, marker)
}

if ((await bash(terminal.init(), '--login')).status !== 0) process.exit(1)
try {
  await Promise.all([
    run('export STAGE=staging'),
    run('export JOBS=4; cd /usr'),
    run('greet() { echo "$1 from $STAGE with $JOBS jobs"; }'),
  ])
  const { output, exitCode, cwd } = await run('greet "$WORD"; exit 3', { env: { WORD: 'hello' } })
  console.log(`${output}exit ${exitCode} in ${cwd}`)

  const killed = await run('export HALF=done; kill -KILL $$')
  const half = await run('printenv HALF || printf unset')
  console.log(`${killed.exitCode ?? 'killed'}, and HALF is ${half.output}`)
} finally {
  await bash(terminal.dispose())
}
