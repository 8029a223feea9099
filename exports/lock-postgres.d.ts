export * from '@x/lock/postgres'
