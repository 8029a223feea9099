/* Preloaded, this makes every flush take 8 ms longer, one at a time across processes, as on a laptop's disk. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

static int flush(long call, int fd) {
  int disk = open(getenv("SLOW_FLUSH_LOCK"), O_RDONLY | O_CLOEXEC);
  flock(disk, LOCK_EX);
  usleep(8000);
  close(disk);
  return syscall(call, fd);
}

int fsync(int fd) { return flush(SYS_fsync, fd); }
int fdatasync(int fd) { return flush(SYS_fdatasync, fd); }
