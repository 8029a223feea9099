import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { read, write } from '@x/atomic-json'
import { race } from '@x/lock/testing'
import { expect, onTestFinished, test } from 'vitest'
import { scratch } from '../support/scratch.js'

/** Ten processes find the token expired at once. The server honours each refresh token one time. */
async function refreshTogether(how) {
  let requests = 0
  let generation = 1
  const server = createServer(async (request, response) => {
    requests++
    if ((await text(request)) !== `refresh-${generation}`) return response.writeHead(400).end()
    generation++
    response.end(
      JSON.stringify({ accessToken: `access-${generation}`, refreshToken: `refresh-${generation}` }),
    )
  }).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')

  const path = join(scratch(), 'auth.json')
  await write(path, { accessToken: 'access-1', refreshToken: 'refresh-1', expired: true })
  const url = `http://127.0.0.1:${server.address().port}/`
  const { results } = await race({
    module: new URL('../fixtures/json/refresh.js', import.meta.url),
    processes: 10,
    data: { how, path, url },
    during: (racers) => Promise.all(racers.map((racer) => racer.reached('seen expired'))),
  })
  return {
    requests,
    renewed: results.filter(({ value }) => value === 'access-2').length,
    stored: await read(path),
  }
}

test('ten processes refresh a single-use token once, and all hold the new one', async () => {
  const stored = { accessToken: 'access-2', refreshToken: 'refresh-2', expired: false }
  expect(await refreshTogether('mutate')).toEqual({ requests: 1, renewed: 10, stored })
})

test('control: with read and write, all ten ask and nine are left with the old token', async () => {
  expect(await refreshTogether('naive')).toMatchObject({ requests: 10, renewed: 1 })
})
