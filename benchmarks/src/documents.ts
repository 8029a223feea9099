// biome-ignore lint/suspicious/noExplicitAny: the demonstration takes any JSON file
type Document = any

const COUNTER = 'raceCount'

/** One update: a counter in an object, or one more item in an array. */
export function bump(document: Document): void {
  if (Array.isArray(document)) document.push(0)
  else document[COUNTER] = countOf(document) + 1
}

export function countOf(document: Document): number {
  return Array.isArray(document) ? document.length : Number(document[COUNTER]) || 0
}

/** Settings-like JSON of about this many bytes. */
export function sampleText(bytes: number): string {
  const entry = (i: number): object => ({
    id: i,
    name: `service-${i}`,
    enabled: i % 3 > 0,
    url: `https://example.com/api/${i}`,
  })
  const services = Array.from({ length: Math.round(bytes / 125) }, (_, i) => entry(i))
  return `${JSON.stringify({ [COUNTER]: 0, services }, null, 2)}\n`
}
