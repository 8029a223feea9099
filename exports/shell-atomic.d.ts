export * from '@x/shell-atomic'
