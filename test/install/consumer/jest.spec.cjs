const exercise = require('./under-test.cjs')

const load = () => ({
  lock: require('@x/lock'),
  file: require('@x/atomic-file'),
  json: require('@x/atomic-json'),
})

afterEach(() => jest.useRealTimers())

test('real timers', () => exercise(load()))

test('fake timers, then real ones again', async () => {
  const packages = load()
  jest.useFakeTimers()
  await exercise(packages)
  jest.useRealTimers()
  await exercise(packages)
})

test.each([{}, { legacyFakeTimers: true }])('loaded afresh under fake timers: %j', (kind) => {
  jest.resetModules()
  jest.useFakeTimers(kind)
  return exercise(load())
})

test('an error of ours is an Error here', async () => {
  await expect(load().json.read('missing.json')).rejects.toThrow(Error)
  await expect(load().file.writeFile('.', '')).rejects.toMatchObject({ code: 'EISDIR' })
})

test('a document equals a literal strictly', async () => {
  const { mutate, read } = load().json
  const path = `strict-${Math.random()}.json`
  await mutate(path, (doc) => void doc.list.push({}), { initial: { list: [] } })
  expect(await read(path)).toStrictEqual({ list: [{}] })
})
