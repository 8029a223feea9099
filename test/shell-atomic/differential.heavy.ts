import { expectSame, randomCommands, randomRc } from './differential.js'
import { eachShell } from './shells.js'

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 4) }, (_, index) => index + 2)

eachShell((target) => {
  for (const seed of seeds) {
    target.test(`random commands give what they give in one long-lived shell (seed ${seed})`, async () => {
      await expectSame(target, randomRc, randomCommands(target, seed, 45))
    })
  }
})
