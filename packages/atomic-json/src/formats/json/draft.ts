export * from '../../document/draft.js'
export * from '../../document/source.js'
