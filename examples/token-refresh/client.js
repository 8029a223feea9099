import { mutate } from '@x/atomic-json'

/** Gives a valid access token. Of all the processes that find it expired, only the first refreshes it. */
export default async function accessToken({ data: { file, url } }) {
  const { access } = await mutate(file, async (tokens, { signal }) => {
    if (tokens.expires > Date.now()) return
    const response = await fetch(url, { method: 'POST', body: tokens.refresh, signal })
    if (!response.ok) throw new Error('The refresh token had been used already')
    Object.assign(tokens, await response.json())
  })
  return access
}
