// The core ships inside this package, and the build points its siblings' imports here. It is not public.
export * from '@x/core'
