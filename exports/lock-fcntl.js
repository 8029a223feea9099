export * from '@x/lock/fcntl'
