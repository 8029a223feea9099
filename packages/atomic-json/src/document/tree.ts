/** An object or an array of a document, indexed alike. */
export type Container = Record<string | number, unknown>

/** A number that is written exactly as it was typed. The command line makes them. */
export class Numeral {
  constructor(readonly text: string) {}
}

/** In a format that has dates they are scalars. One from another realm is no instance of our `Date`. */
export function isDate(value: unknown): value is Date {
  return typeof (value as Date | undefined)?.getTime === 'function'
}

export function isContainer(value: unknown): value is Container {
  return typeof value === 'object' && value !== null && !(value instanceof Numeral) && !isDate(value)
}

export function isObject(value: unknown): value is Container {
  return isContainer(value) && !Array.isArray(value)
}

/** An own property of a container, and `undefined` for anything else. */
export function own(value: unknown, key: string): unknown {
  return isContainer(value) && Object.hasOwn(value, key) ? value[key] : undefined
}

/** Sets an own property, or with `undefined` deletes it. Assignment to `__proto__` would replace the prototype. */
export function put(container: Container, key: string | number, value: unknown): void {
  if (value === undefined) delete container[key]
  else if (key !== '__proto__') container[key] = value
  else Object.defineProperty(container, key, { value, writable: true, enumerable: true, configurable: true })
}

/** Made from its text, which in a format's own kind of date also tells whether it has a time or a zone. */
export function copyDate(date: Date): Date {
  return new (date.constructor as DateConstructor)(date.toISOString())
}

/** A deep copy of a checked document. */
export function copy(value: unknown): unknown {
  if (!isContainer(value)) return isDate(value) ? copyDate(value) : value
  if (Array.isArray(value)) return value.map(copy)
  // A spread is no larger than the original, where an object that is filled key by key has room to spare.
  const made = { ...value }
  for (const key of Object.keys(made)) if (typeof made[key] === 'object') made[key] = copy(made[key])
  return made
}

/** Whether `part` is, by identity, somewhere below `whole`. */
export function contains(whole: Container, part: Container): boolean {
  // A spread copy shares children with the whole, which no part of a tree can. That spares it the search.
  if (Object.keys(part).some((key) => isContainer(part[key]) && part[key] === whole[key])) return false
  const holds = (parent: unknown): boolean =>
    isContainer(parent) && Object.values(parent).some((item) => item === part || holds(item))
  return holds(whole)
}
