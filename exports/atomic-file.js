export * from '@x/atomic-file'
