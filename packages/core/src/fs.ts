// An ESM import of node:fs would load streams and promises, which most callers never use.
export const fs = process.getBuiltinModule('node:fs')

const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants
/** Opens for reading without following a link, or hanging on a FIFO, that someone has put at the path. */
export const READ_PLAINLY = O_RDONLY | O_NOFOLLOW | O_NONBLOCK
