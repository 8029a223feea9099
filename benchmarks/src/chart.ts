import { OTHERS, PEERS } from './contenders.js'
import type { Figures, Row } from './figures.js'
import { figureOf } from './targets.js'
import { CROWDS, contentionName } from './works/contention.js'

const COLOURS = ['#0072b2', '#56b4e9', '#009e73', '#cc79a7', '#e69f00', '#d55e00', '#777777', '#000000']
const PANELS: [keyof Figures, string][] = [
  ['p99', 'p99 latency of an update, ms'],
  ['worst', 'worst wait, ms'],
  ['perSecond', 'updates a second'],
]
const [WIDTH, HEIGHT, LEFT, TOP] = [250, 240, 50, 40]

function text(x: number, y: number, content: string | number, anchor = 'middle'): string {
  const escaped = String(content).replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`)
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped}</text>`
}

/** One figure against the number of processes. Times are on a logarithmic scale. */
function panel(rows: Row[], names: string[], key: keyof Figures, title: string): string[] {
  const series = names.map((name) => CROWDS.map((crowd) => figureOf(rows, contentionName(crowd), name, key)))
  const most = Math.max(10, ...series.flat().map((value) => value ?? 0))
  const step = 10 ** Math.floor(Math.log10(most / 2))
  const ticks =
    key === 'perSecond'
      ? Array.from({ length: Math.ceil(most / step / 2) + 1 }, (_, i) => i * step * 2)
      : Array.from({ length: Math.ceil(Math.log10(most)) + 1 }, (_, i) => 10 ** i)
  const scale = key === 'perSecond' ? Number : (value: number): number => Math.log10(Math.max(value, 1))
  const x = (index: number): number => (index * WIDTH) / (CROWDS.length - 1)
  const y = (value: number): number => Math.round(HEIGHT * (1 - scale(value) / scale(ticks.at(-1) ?? 1)))

  return [
    text(WIDTH / 2, -16, title),
    text(WIDTH / 2, HEIGHT + 36, 'processes updating one file'),
    ...CROWDS.map((crowd, index) => text(x(index), HEIGHT + 18, crowd)),
    ...ticks.map(
      (tick) => `<path d="M0 ${y(tick)}h${WIDTH}" stroke="#ddd"/>${text(-6, y(tick) + 4, tick, 'end')}`,
    ),
    ...series.map((values, i) => {
      const points = values.flatMap((value, index) => (value === undefined ? [] : `${x(index)},${y(value)}`))
      return `<polyline points="${points.join(' ')}" ${stroke(names, i)}/>`
    }),
  ]
}

function stroke(names: string[], index: number): string {
  const dashes = names[index] === 'peer' || names[index] === 'floor' ? ' stroke-dasharray="6 3"' : ''
  return `fill="none" stroke="${COLOURS[index % COLOURS.length]}" stroke-width="${index === 0 ? 3.5 : 2}"${dashes}`
}

export function chart(rows: Row[]): string {
  const contended = rows.filter(
    ({ work, contender }) => CROWDS.map(contentionName).includes(work) && !OTHERS.includes(contender),
  )
  const names = [
    ...new Set(contended.map(({ contender }) => (PEERS.includes(contender) ? 'peer' : contender))),
  ]
  const [width, height] = [PANELS.length * (WIDTH + LEFT + 20), TOP + HEIGHT + 84]
  const legend = names.map((name, i) => {
    const [x, y] = [LEFT + (i * (width - LEFT)) / names.length, height - 16]
    return `<path d="M${x} ${y - 4}h24" ${stroke(names, i)}/>${text(x + 30, y, name === 'peer' ? 'peer, at its best' : name, 'start')}`
  })
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    '<title>Latency and throughput against the number of contending processes</title>',
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    ...PANELS.flatMap(([key, title], i) => [
      `<g transform="translate(${LEFT + i * (WIDTH + LEFT + 20)} ${TOP})">`,
      ...panel(rows, names, key, title),
      '</g>',
    ]),
    ...legend,
    '</svg>\n',
  ].join('\n')
}
