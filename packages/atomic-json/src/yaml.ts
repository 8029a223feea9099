export { yaml } from './formats/yaml/format.js'
