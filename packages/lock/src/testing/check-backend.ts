import { check, checkOptions, type Rule } from '@x/core'
import { EXCLUSIVE_CHECKS } from './checks/exclusive.js'
import { FEATURE_CHECKS } from './checks/features.js'
import { LOSS_CHECKS } from './checks/losses.js'
import { MODE_CHECKS } from './checks/modes.js'
import { testingError } from './errors.js'
import { aModule, anEnvironment, aTimeLimit, moduleUrl } from './options.js'
import { type CheckOptions, Suite } from './suite.js'

/** Every check that did not fail is in one of these lists. */
export interface CheckReport {
  passed: string[]
  /** For what the backend does not offer. */
  skipped: string[]
  /** Promises that the backend makes, and that could not be put to the test. */
  notChecked: { check: string; reason: string }[]
}

const CHECKS = [...EXCLUSIVE_CHECKS, ...MODE_CHECKS, ...FEATURE_CHECKS, ...LOSS_CHECKS]

const RULES: Record<keyof CheckOptions, Rule> = {
  directory: aModule,
  env: anEnvironment,
  cwd: aModule,
  timeout: aTimeLimit,
  only: [
    'an array of the names of checks, as a report gives them',
    (value) => Array.isArray(value) && value.every((name) => CHECKS.some((each) => each.name === name)),
  ],
}

/**
 * Checks a backend with real processes. `module`'s default export is the backend, or a function that
 * gives it. Rejects with `EBACKENDCHECK`, whose `failures` name each check that failed and why.
 */
export async function checkBackend(module: string | URL, options?: CheckOptions): Promise<CheckReport> {
  check('module', module, aModule)
  checkOptions(options, RULES)
  const url = moduleUrl(module)
  const suite = new Suite(url.href, options ?? {})
  const report: CheckReport = { passed: [], skipped: [], notChecked: [] }
  const failures: { check: string; error: Error }[] = []
  try {
    for (const each of CHECKS) {
      const verdict = await suite.run(each)
      if (typeof verdict === 'string') report[verdict].push(each.name)
      else if ('error' in verdict) failures.push({ check: each.name, error: verdict.error })
      else report.notChecked.push({ check: each.name, reason: verdict.notChecked })
    }
  } finally {
    await suite.close()
  }
  if (failures.length === 0) return report
  const lines = failures.map(({ check, error }) => `\n- ${check}: ${error.message}`)
  const message = `The backend in ${url} failed ${failures.length} of its checks:${lines.join('')}`
  throw testingError('EBACKENDCHECK', message, { path: url.href, failures, ...report })
}
