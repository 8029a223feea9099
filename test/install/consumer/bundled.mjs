import './job.mjs'
import './optional.mjs'
import './required.cjs'
