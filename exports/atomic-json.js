export * from '@x/atomic-json'
