export * from '../../document/check.js'
