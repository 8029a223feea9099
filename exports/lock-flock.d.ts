export * from '@x/lock/flock'
