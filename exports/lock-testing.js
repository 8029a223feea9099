export * from '@x/lock/testing'
