#!/usr/bin/env node
import { main } from '../dist/testing-cli.js'

main(process.argv.slice(2)).then((status) => {
  process.exitCode = status
})
