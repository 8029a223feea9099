// An agent's terminal tool: each command gets a new shell, yet all of its state carries on, even between commands that
// run at once.
import { openTerminal } from '@x/shell-atomic/node'

const terminal = await openTerminal({ shell: 'bash' })
try {
  await Promise.all([
    terminal.run('STAGE=staging'),
    terminal.run('export JOBS=4; cd /usr'),
    terminal.run('greet() { echo "$1 from $STAGE with $JOBS jobs"; }'),
  ])
  const { exitCode, cwd } = await terminal.run('greet "$WORD"; exit 3', {
    env: { WORD: 'hello' },
    onOutput: (text) => process.stdout.write(text),
  })
  console.log(`exit ${exitCode} in ${cwd}`)

  const server = terminal.start('export HALF=done; echo listening; sleep 60', {
    onOutput: () => server.kill(),
  })
  const { signal } = await server.done
  const half = await terminal.run('printenv HALF || printf unset')
  console.log(`${signal ? 'killed' : 'finished'}, and HALF is ${half.stdout}`)
} finally {
  await terminal.close()
}
