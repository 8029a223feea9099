export * from '@x/atomic-file/compat'
export { default, default as 'module.exports' } from '@x/atomic-file/compat'
