export { readLockFile as readOccupant } from './read.js'
