// Usage: env.js set KEY VALUE | unset KEY | list. The file is $ENV_FILE, or env.json.
import { jsonFile } from '@x/atomic-json'
import { z } from 'zod'

const file = jsonFile(process.env.ENV_FILE ?? 'env.json', {
  schema: z.object({ env: z.record(z.string().regex(/^[A-Z_][A-Z0-9_]*$/), z.string()) }),
  initial: { env: {} },
})

const [command, key, value] = process.argv.slice(2)
try {
  if (command === 'set' && value !== undefined) {
    await file.mutate((doc) => {
      doc.env = { ...doc.env, [key]: value }
    })
  } else if (command === 'unset' && key !== undefined) {
    await file.mutate((doc) => {
      delete doc.env[key]
    })
  } else if (command === 'list') {
    for (const [name, text] of Object.entries((await file.read()).env)) console.log(`${name}=${text}`)
  } else {
    throw new Error('Usage: env.js set KEY VALUE | unset KEY | list')
  }
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
}
