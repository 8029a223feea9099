#!/bin/bash
# The guest of disks.js. Mounts each disk twice, as two clients with their own caches, and checks it.
kernel=$1 node=$2
shift 2
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
for each in /run /mnt /var/lib /var/log /var/cache; do mount -t tmpfs tmpfs "$each"; done
printf '#!/bin/sh
exec chroot /host /sbin/modprobe -d "%s" "$@"
' "$kernel" | sed 's|/bin/sh|/busybox sh|; s|chroot|/busybox &|' >/proc/1/root/modprobe
chmod +x /proc/1/root/modprobe
echo /modprobe >/proc/sys/kernel/modprobe
modprobe -d "$kernel" -a loop fuse nfsd cifs
ip link set lo up
mkdir -p /mnt/{a,b,disk} /var/log/samba /var/lib/nfs/{sm,sm.bak,v4recovery} /var/lib/samba/private /run/{samba,rpcbind}
truncate -s 256M /mnt/ext4.img /mnt/exfat.img
mkfs.ext4 -q /mnt/ext4.img
mount -o loop /mnt/ext4.img /mnt/disk

serve_nfs() {
  [ -e /proc/fs/nfsd/threads ] && return
  mount -t nfsd nfsd /proc/fs/nfsd
  touch /var/lib/nfs/{etab,rmtab}
  rpcbind
  rpc.statd
  exportfs -o rw,sync,no_root_squash,no_subtree_check,fsid=0 127.0.0.0/8:/mnt/disk
  rpc.mountd
  rpc.nfsd --grace-time 10 --lease-time 10 4
  sleep 12
}

nfs() {
  serve_nfs
  # Two mounts of one minor version would be one client to the server, which then recalls no delegation.
  mount -t nfs -o "nosharecache,$2" "127.0.0.1:$1" /mnt/a &&
    mount -t nfs -o "nosharecache,${2/4.2/4.1}" "127.0.0.2:$1" /mnt/b
}

samba() {
  printf '%s\n' '[global]' 'map to guest = Bad User' '[disk]' 'path = /mnt/disk' 'read only = no' \
    'guest ok = yes' 'force user = root' >/run/smb.conf
  [ -e /run/samba/smbd.pid ] || { smbd -D -s /run/smb.conf && sleep 3; }
  for each in a b; do mount -t cifs -o guest,nosharesock //127.0.0.1/disk "/mnt/$each" || return; done
}

attach() {
  case $1 in
  nfs3) nfs /mnt/disk vers=3 ;;
  nfs4) nfs / vers=4.2 ;;
  nfs3-nolock) nfs /mnt/disk vers=3,nolock ;;
  samba) samba ;;
  fuse) bindfs /mnt/disk /mnt/a && mount --bind /mnt/a /mnt/b ;;
  exfat) mkfs.exfat /mnt/exfat.img >/dev/null && mount -o loop /mnt/exfat.img /mnt/a && mount --bind /mnt/a /mnt/b ;;
  *) false ;;
  esac
}

for disk in "$@"; do
  name=${disk%%:*}
  if attach "$name"; then "$node" "${0%/*}/disk-check.js" "$disk" /mnt/a /mnt/b; else echo "skipped $name: it did not mount"; fi
  umount -l /mnt/a /mnt/b
done
