// The racer that stands for a command. The command joins its process group, and so is paused or killed too.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { testingError } from './testing/errors.js'

/** Gives the command's standard output, or throws if it fails. */
export default async function run(_: unknown, [program = '', ...args]: string[]): Promise<string> {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] += text
    })
  }
  const [exitCode, signal] = await once(child, 'close')
  if (exitCode === 0) return output.stdout
  const message = `${program} ended with ${signal ?? `status ${exitCode}`}. ${output.stderr}`.trim()
  throw testingError('ERACEEXIT', message, { exitCode, signal, ...output })
}
