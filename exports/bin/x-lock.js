#!/usr/bin/env node
import '../../node_modules/@x/lock/bin/x-lock.js'
