import { parentPort, workerData } from 'node:worker_threads'
import { version } from './version.js'

parentPort.postMessage(`${workerData} done by ${version}`)
