import { fork } from 'node:child_process'
import { platform } from '@x/core'
import { EXIT, say } from './report.js'
import { type KeeperNews, PASSED_ON, statusFor } from './signals.js'

/** The first argument of the keeper, which is this same program. */
export const KEEPER = '--keeper'

/**
 * The process that the user started. It holds nothing, so killing it takes no lock from a running
 * command: a second process, the keeper, holds the lock and is the command's parent.
 */
export function wrap(argv: string[]): Promise<number> {
  const keeper = fork(process.argv[1] as string, [KEEPER, ...argv], { stdio: [0, 1, 2, 'ipc'] })
  let news: KeeperNews = { running: null }
  let listening = false
  const forward = (signal: NodeJS.Signals): void => {
    if (listening) keeper.send(signal, () => {})
    else keeper.kill(signal)
  }
  for (const signal of PASSED_ON) process.on(signal, forward)
  keeper.on('message', (message: KeeperNews) => {
    listening = true
    news = message
  })

  return new Promise((resolve, reject) => {
    keeper.on('error', reject)
    keeper.on('close', (status, signal) => {
      if (news.running) return resolve(stopOrphan(news.running))
      // A shell ends its script on Ctrl-C only if the program that it waited for died of it.
      if ((news.signal ?? signal) === 'SIGINT' && platform().hasSignals) {
        process.off('SIGINT', forward)
        process.kill(process.pid, 'SIGINT')
      }
      resolve(signal ? statusFor(signal) : (status ?? EXIT.failed))
    })
  })
}

function stopOrphan(pid: number): number {
  say('The process that held the lock was killed, so the command is being killed too.')
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // It went with the keeper.
  }
  return EXIT.failed
}
