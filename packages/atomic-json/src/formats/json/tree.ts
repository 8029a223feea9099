export * from '../../document/tree.js'
