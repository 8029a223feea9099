// With WITHOUT=member, that member of the platform is what it would be on a system that we know nothing of.
const member = process.env.WITHOUT
if (member) {
  const { platformName, usePlatform } = require('../fixtures/registry.cjs')
  usePlatform(platformName(), (plain) => ({ [member]: plain[member] }))
}
