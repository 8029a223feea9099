// npm often installs two copies of a package, and a program can load both the ES and the CommonJS build.

/** The version changes only if copies could misread each other's entries. They then share nothing. */
const KEY = Symbol.for('@x/registry/1')

/**
 * State that all copies in this thread share, made by whichever asks first. Another copy's code will use
 * it, so a change to its shape needs a new `name`.
 */
export function shared<State>(name: string, create: () => State): State {
  const home = globalThis as { [KEY]?: Map<string, unknown> }
  if (!home[KEY]) Object.defineProperty(home, KEY, { value: new Map() })
  const registry = home[KEY] as Map<string, unknown>
  if (!registry.has(name)) registry.set(name, create())
  return registry.get(name) as State
}
