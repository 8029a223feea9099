#!/usr/bin/env node
import '../../node_modules/@x/atomic-json/bin/atomic-json.js'
