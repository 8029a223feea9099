import { cached } from './cache.js'

export default async function ({ index, checkpoint }) {
  let made = false
  const text = await cached('report.txt', async () => {
    await checkpoint('making')
    made = true
    return `the report of worker ${index}`
  })
  return { text, made }
}
