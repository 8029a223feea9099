#!/usr/bin/env node
import '../../node_modules/@x/shell-atomic/bin/shell-atomic.js'
