// Ten processes need a token at once. The server takes each refresh token only once.
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { write } from '@x/atomic-json'
import { race } from '@x/lock/testing'

let refreshes = 0
const server = createServer(async (request, response) => {
  if ((await text(request)) !== `refresh-${refreshes}`) return response.writeHead(401).end()
  refreshes++
  response.end(
    JSON.stringify({
      access: `access-${refreshes}`,
      refresh: `refresh-${refreshes}`,
      expires: Date.now() + 3_600_000,
    }),
  )
})
await once(server.listen(0, '127.0.0.1'), 'listening')

const dir = mkdtempSync(join(tmpdir(), 'tokens-'))
const data = { file: join(dir, 'tokens.json'), url: `http://127.0.0.1:${server.address().port}` }
await write(data.file, { access: 'access-0', refresh: 'refresh-0', expires: 0 })
const { results } = await race({ module: new URL('client.js', import.meta.url), processes: 10, data })

console.log(
  `${results.length} processes got ${[...new Set(results.map(({ value }) => value))]} after ${refreshes} refresh`,
)
server.close()
rmSync(dir, { recursive: true })
