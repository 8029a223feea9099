export * from '@x/lock'
