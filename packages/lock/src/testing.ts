export { type CheckOptions, type CheckReport, checkBackend } from './testing/check-backend.js'
export { type ExploreOptions, type ExploreReport, explore } from './testing/explore.js'
export { race } from './testing/race.js'
export type { RaceContext, RaceOptions, RaceReport, Racer, Run } from './testing/race-types.js'
