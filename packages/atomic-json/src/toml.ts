export { toml } from './formats/toml/format.js'
