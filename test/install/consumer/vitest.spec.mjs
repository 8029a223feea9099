import exercise from './under-test.cjs'

test('fake timers, from before the import', async () => {
  vi.useFakeTimers()
  await exercise({
    lock: await import('@x/lock'),
    file: await import('@x/atomic-file'),
    json: await import('@x/atomic-json'),
  })
})
