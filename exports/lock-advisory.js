export * from '@x/lock/advisory'
