// Runs every backend on real network and odd disks, inside a virtual machine that has no network of its own.
// `node test/platforms/disks.js [DISK...]` needs Debian, root, and the packages that it names.
import { execFileSync, spawn } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { stripVTControlCharacters } from 'node:util'
import { cache, missingPackages } from './tools.js'

const PACKAGES = 'bindfs cifs-utils cpio exfatprogs kmod nfs-kernel-server qemu-system-x86 samba'.split(' ')
const missing = missingPackages(PACKAGES)
if (missing.length > 0) {
  console.error(`skipped the disks: apt-get install ${missing.join(' ')}`)
  process.exit(1)
}

const disks =
  process.argv.length > 2 ? process.argv.slice(2) : 'nfs3 nfs4 nfs3-nolock samba fuse exfat'.split(' ')
const home = cache('disks')
const root = join(home, 'root')
const sh = (script, ...args) =>
  execFileSync('sh', ['-ec', script, 'sh', ...args], { cwd: home, encoding: 'utf8' })
if (!existsSync(join(root, 'ready'))) {
  sh(`apt-get download -qq busybox-static "$(apt-cache depends linux-image-amd64 | awk '/Depends/ {print $2}')"
      for each in *.deb; do dpkg -x "$each" root; done
      depmod -b root "$(ls root/lib/modules)"; touch root/ready`)
}
const [version] = readdirSync(join(root, 'lib/modules'))

// The guest sees this machine's files read-only, and so needs no image of its own.
const quoted = (words) => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ')
const guest = [join(import.meta.dirname, 'disks.sh'), root, process.execPath, ...disks]
mkdirSync(join(home, 'initrd/host'), { recursive: true })
writeFileSync(
  join(home, 'initrd/init'),
  `#!/busybox sh
for each in $(/busybox cat /modules); do /busybox insmod "/$each"; done
/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
/busybox chroot /host /bin/bash ${quoted(guest)}
/busybox poweroff -f
`,
  { mode: 0o755 },
)
sh(
  `cd initrd; cp ../root/bin/busybox .; : > modules
   for each in $(modprobe -d ../root -S "$1" -aD virtio_pci 9pnet_virtio 9p | awk '!seen[$2]++ {print $2}'); do
     cp "$each" .; basename "$each" >> modules
   done
   find . | cpio --quiet -o -H newc > ../initrd.cpio`,
  version,
)
const machine = '-accel tcg -cpu Nehalem -m 3G -smp 1 -nic none -nographic -no-reboot -initrd initrd.cpio'
const { stdout } = spawn(
  'qemu-system-x86_64',
  [
    ...machine.split(' '),
    ...[
      '-kernel',
      `root/boot/vmlinuz-${version}`,
      '-append',
      'console=ttyS0 loglevel=3 panic=-1 mitigations=off',
    ],
    ...['-virtfs', 'local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap'],
  ],
  { cwd: home, stdio: ['ignore', 'pipe', 'inherit'] },
)
// The guest cannot give an exit status, so each disk's check ends with its verdict.
const passed = new Set()
for await (const line of createInterface(stdout)) {
  console.log(stripVTControlCharacters(line))
  if (line.endsWith(': passed')) passed.add(line)
}
process.exitCode = passed.size === disks.length ? 0 : 1
