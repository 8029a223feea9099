// Runs once, before the install checks: installs their tools, packs the packages, and installs those.
import { once } from 'node:events'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { copyConsumer, DROP_INS, installed, installLibraries, LIBRARIES, run, TOOLS } from './support.js'

function installTools() {
  const [lockfile, stamp] = [join(TOOLS, 'package-lock.json'), join(TOOLS, 'node_modules/.installed')]
  if (fs.existsSync(stamp) && fs.readFileSync(stamp).equals(fs.readFileSync(lockfile))) return
  run(TOOLS, ['npm', 'ci', '--include=dev'])
  fs.copyFileSync(lockfile, stamp)
}

/** In a thread of its own, so that it answers while this one waits for a command. */
const REGISTRY = `
  const { parentPort, workerData } = require('node:worker_threads')
  const server = require('node:http').createServer((request, response) => {
    require('node:fs').appendFileSync(workerData, request.url + '\\n')
    response.writeHead(404).end()
  })
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port))`

export default async function setup() {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'x-install-')))
  fs.writeFileSync(join(home, 'requests'), '')
  const registry = new Worker(REGISTRY, { eval: true, workerData: join(home, 'requests') })
  const [port] = await once(registry, 'message')
  registry.unref()
  Object.assign(process.env, { INSTALL_HOME: home, INSTALL_EMPTY_REGISTRY: `http://127.0.0.1:${port}/` })

  installTools()
  fs.mkdirSync(join(home, 'tarballs'))
  const pack = ['npm', 'pack', '--pack-destination', join(home, 'tarballs')]
  run('.', pack)
  run('.', [...pack, '--ignore-scripts', ...[...LIBRARIES, ...DROP_INS].map((name) => `./packages/${name}`)])

  copyConsumer(installed())
  fs.writeFileSync(installed('package.json'), '{ "private": true }')
  installLibraries(installed())
  return () => fs.rmSync(home, { recursive: true, force: true })
}
