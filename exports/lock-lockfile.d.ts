export * from '@x/lock/lockfile'
