// The program that @x/lock/testing runs in each child: it loads a module, and calls its exports on request.
import { type Order, pack, type Report } from './testing/messages.js'

const waiting: (() => void)[] = []
// A module that greets its parent, as servers do, must not be heard as an answer.
const send = process.send?.bind(process)
process.send = undefined

function report(message: Report, sent: () => void = () => {}): void {
  send?.(message, undefined, undefined, sent)
}

function checkpoint(name: string): Promise<void> {
  report({ checkpoint: String(name) })
  return new Promise((resolve) => waiting.push(resolve))
}

async function obey(module: Record<string, unknown>, order: Order): Promise<void> {
  if ('proceed' in order) return waiting.shift()?.()
  try {
    const [first, ...rest] = order.args
    // The default export is a racer, whose context is completed here.
    const args = order.call === 'default' ? [{ ...(first as object), checkpoint }, ...rest] : order.args
    report({ value: await (module[order.call] as (...args: unknown[]) => unknown)(...args) })
  } catch (error) {
    report({ error: pack(error) })
  }
}

async function serve(url: string, needed: string | undefined): Promise<void> {
  const module = await import(url)
  // A CommonJS module that was compiled from ESM has its default export one level down.
  const exports = module.default?.__esModule ? module.default : module
  if (needed && typeof exports[needed] !== 'function') {
    throw new TypeError(`${url} must have a function as its ${needed} export`)
  }
  process.on('message', (order: Order) => void obey(exports, order))
  report({ ready: true })
}

function crash(error: unknown): void {
  report({ crash: pack(error) }, () => process.exit(1))
}

process.on('uncaughtException', crash)
process.on('disconnect', () => process.exit())
// The module may read its own arguments, as a command's does.
const [url = '', needed] = process.argv.splice(2)
serve(url, needed).catch(crash)
