// Gives Linux's open(2) the O_SHLOCK and O_EXLOCK of macOS: once the file is open, flock(2) it, and if that
// fails close it again (XNU, open1 in bsd/vfs/vfs_syscalls.c). Loaded with LD_PRELOAD.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <unistd.h>

enum { SHLOCK = 0x10, EXLOCK = 0x20 };

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = openat(AT_FDCWD, path, flags & ~(SHLOCK | EXLOCK), va_arg(rest, int));
  va_end(rest);
  if (fd < 0 || !(flags & (SHLOCK | EXLOCK))) return fd;
  if (flock(fd, (flags & EXLOCK ? LOCK_EX : LOCK_SH) | (flags & O_NONBLOCK ? LOCK_NB : 0)) == 0) return fd;
  int error = errno;
  close(fd);
  errno = error;
  return -1;
}

int open(const char *path, int flags, ...) __attribute__((alias("open64")));
