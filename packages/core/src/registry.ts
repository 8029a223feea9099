// Each package carries its own copy of the layers below it, and npm often installs two versions of one.

/** The version changes only if copies could misread each other's entries. They then share nothing. */
const KEY = Symbol.for('@x/registry/2')

/** State that all copies in this thread share: `initial` if this copy is the first to ask. */
export function shared<State>(name: string, initial: State): State {
  const home = globalThis as { [KEY]?: Record<string, unknown> }
  if (!home[KEY]) Object.defineProperty(home, KEY, { value: {} })
  const registry = home[KEY] as Record<string, unknown>
  registry[name] ??= initial
  return registry[name] as State
}
