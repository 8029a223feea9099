export { dotenv } from './formats/dotenv/format.js'
