// With WITHOUT=member, that member of the platform is what it would be on a system that we know nothing of.
const member = process.env.WITHOUT
if (member) {
  const { platform, usePlatform } = require('@x/lock/core')
  const { name } = platform()
  usePlatform('unknown')
  usePlatform(name, { [member]: platform()[member] })
}
