// An ESM import of node:fs would load streams and promises, which most callers never use.
export const fs = process.getBuiltinModule('node:fs')
