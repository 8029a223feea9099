// The part of a terminal's state that is never stored: its secrets, and the variables that the host named.
import { isName } from '../options.js'
import { quote } from '../quote.js'
import type { Environment } from './options.js'

const ofOneProcess = /^(_|(OLD)?PWD|SHLVL|IFS|E?[UG]ID|USERNAME)$/

/** A list that still holds the host's has been merged with it. A readonly variable fails only its own `eval`. */
function restore(name: string, value: string | undefined): string {
  if (value === undefined) return `\\eval '\\__SA_builtin unset -v ${name}'`
  const assign = `\\eval ${quote(`\\__SA_builtin export ${name}=${quote(value)}`)}`
  const isList = value && /(PATH|PATHS|_DIRS)$/.test(name)
  return isList ? `case :$${name}: in (*:${quote(value)}:*) ;; (*) ${assign} ;; esac` : assign
}

/** Code is kept as Latin-1, a character for each byte, since a value need not be UTF-8. */
export class Memory {
  /** The length of the log that the first command found. What the host named beats every delta up to it. */
  opened: number | undefined
  readonly #named = new Map<string, string>()
  /** By name, and then by the start of its command, the code of each value. The log says which of them counts. */
  readonly secrets = new Map<string, ReadonlyMap<string, string>>()

  constructor(named: Environment) {
    for (const [name, value] of Object.entries(named))
      if (isName(name) && !ofOneProcess.test(name))
        this.#named.set(name, Buffer.from(restore(name, value && String(value))).toString('latin1'))
  }

  /** The start-up files have the start '0'. */
  keep(start: string, name: string, code: string): void {
    const values = new Map(this.secrets.get(name))
    this.secrets.set(name, values.set(start, `${values.get(start) ?? ''}${code}\n`))
  }

  /** The step that completes a stored state. `touched` names its exports, and `rivals.sh` describes `wrote`. */
  step(start: string, touched: string, wrote: string): string {
    this.opened ??= Math.floor(Number(start) / 1e9)
    const codeOf = (name: string): string | undefined => {
      const writer = wrote.split(' @').find((entry) => `${entry} `.includes(` ${name} `))
      const [delta, its = ''] = writer?.split(/[, ]/) ?? []
      if (Number(delta) > Number(this.opened)) return this.secrets.get(name)?.get(its)
      const isReplaced = `${touched} `.includes(` ${name} `)
      return this.#named.get(name) ?? (isReplaced ? undefined : this.secrets.get(name)?.get('0'))
    }
    return [...new Set([...this.#named.keys(), ...this.secrets.keys()])]
      .flatMap((name) => codeOf(name) ?? [])
      .join('\n')
  }
}
