// Usage: tracer DIRECTORY PROGRAM [ARGUMENT...]
//
// Runs a program on Linux, and holds its threads and children at each system call on a file in DIRECTORY.
// A preloaded library would not do: it misses the calls that libc makes itself, such as every write of stdio.
// It speaks the protocol of messages.ts on descriptor 3.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHANNEL = 3, GET_SYSCALL_INFO = 0x420e, IO_URING_SETUP = 425, OPENAT2 = 437 };
enum { TICK_MS = 5, LINGER_MS = 2000 };
#define CLONE_FILE _IOW(0x94, 9, int)
#define CALL(name, op, arguments) {SYS_##name, op, arguments}

// An argument is a letter and its position: a file's descriptor, a directory's, a path, or an open's flags.
static const struct call { int number; const char *op, *arguments; } CALLS[] = {
  CALL(openat, "open", "d0p1o2"), CALL(execve, "open", "p0"), CALL(getdents64, "list", "f0"),
  CALL(read, "read", "f0"), CALL(pread64, "read", "f0"), CALL(readv, "read", "f0"),
  CALL(preadv, "read", "f0"), CALL(preadv2, "read", "f0"),
  CALL(write, "write", "f0"), CALL(pwrite64, "write", "f0"), CALL(writev, "write", "f0"),
  CALL(pwritev, "write", "f0"), CALL(pwritev2, "write", "f0"),
  CALL(copy_file_range, "copy", "f0f2"), CALL(splice, "copy", "f0f2"), CALL(sendfile, "copy", "f1f0"),
  CALL(ioctl, "copy", "f2f0"), CALL(fallocate, "write", "f0"), CALL(mmap, "map", "f4"),
  CALL(truncate, "truncate", "p0"), CALL(ftruncate, "truncate", "f0"), CALL(chdir, "stat", "p0"),
  CALL(newfstatat, "stat", "d0p1"), CALL(statx, "stat", "d0p1"), CALL(fstat, "stat", "f0"),
  CALL(faccessat, "stat", "d0p1"), {439 /* faccessat2 */, "stat", "d0p1"}, CALL(readlinkat, "stat", "d0p1"),
  CALL(renameat2, "rename", "d0p1d2p3"), CALL(linkat, "link", "d0p1d2p3"), CALL(symlinkat, "symlink", "d1p2"),
  CALL(unlinkat, "remove", "d0p1"), CALL(mkdirat, "mkdir", "d0p1"), CALL(utimensat, "touch", "d0p1"),
  CALL(fchmodat, "chmod", "d0p1"), {452 /* fchmodat2 */, "chmod", "d0p1"}, CALL(fchmod, "chmod", "f0"),
  CALL(flock, "lock", "f0"), CALL(fcntl, "lock", "f0"),
#ifdef SYS_renameat
  CALL(renameat, "rename", "d0p1d2p3"),
#endif
#ifdef SYS_open
  CALL(open, "open", "p0o1"), CALL(creat, "truncate", "p0"), CALL(stat, "stat", "p0"),
  CALL(lstat, "stat", "p0"), CALL(access, "stat", "p0"), CALL(readlink, "stat", "p0"),
  CALL(rename, "rename", "p0p1"), CALL(link, "link", "p0p1"), CALL(symlink, "symlink", "p1"),
  CALL(unlink, "remove", "p0"), CALL(rmdir, "remove", "p0"), CALL(mkdir, "mkdir", "p0"),
  CALL(chmod, "chmod", "p0"),
#endif
};
enum { CALL_COUNT = sizeof CALLS / sizeof *CALLS };

// The kernel's ptrace_syscall_info, which each libc names differently. At an exit, `value` is the result.
struct info { uint8_t op, pad[3]; uint32_t arch; uint64_t ip, sp; int64_t value; uint64_t args[6]; };

static struct thread { pid_t id; enum { FREE, HELD, IN_STEP } state; } threads[1 << 16];
static int count, owes_idle;
static const char *root;
static FILE *out;

static void fail(const char *what) {
  perror(what);
  _exit(errno == ENOENT ? 127 : 126);
}

static struct thread *thread_of(pid_t id) {
  for (int at = 0; at < count; at++) if (threads[at].id == id) return &threads[at];
  threads[count] = (struct thread){id, FREE};
  return &threads[count++];
}

// Only the calls above stop. Those that would hide an operation are refused, as an old kernel refuses them.
static void install_filter(void) {
  struct sock_filter code[2 * CALL_COUNT + 6];
  code[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
  unsigned short length = 1;
  for (int at = -2; at < CALL_COUNT; at++) {
    int number = at >= 0 ? CALLS[at].number : at == -1 ? IO_URING_SETUP : OPENAT2;
    unsigned action = at >= 0 ? SECCOMP_RET_TRACE : SECCOMP_RET_ERRNO | ENOSYS;
    code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET, action);
  }
  code[length++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, code})) fail("seccomp");
}

// The path that a thread means by a descriptor, and by the name at `address` if there is one.
static void resolve(pid_t id, int fd, uint64_t address, char *path) {
  char link[64], name[PATH_MAX + sizeof(long)] = "";
  for (int at = 0; address && at < PATH_MAX && strlen(name) == (size_t)at; at += sizeof(long)) {
    errno = 0;
    long word = ptrace(PTRACE_PEEKDATA, id, address + at, 0);
    if (!errno) memcpy(name + at, &word, sizeof word);
  }
  int skip = 0;
  if (sscanf(name, "/proc/self/fd/%d%n", &fd, &skip) == 1 || sscanf(name, "/dev/fd/%d%n", &fd, &skip) == 1)
    memmove(name, name + skip + (name[skip] == '/'), strlen(name + skip) + 1);
  sprintf(link, fd == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", id, fd);
  ssize_t length = *name == '/' ? 0 : readlink(link, path, PATH_MAX);
  sprintf(path + (length > 0 ? length : 0), *name && *name != '/' ? "/%s" : "%s", name);
}

// Reports the call at which a thread has stopped, if it is a step.
static int report(pid_t id, const struct info *info) {
  const struct call *call = CALLS;
  while (call < CALLS + CALL_COUNT && call->number != info->value) call++;
  const uint64_t *args = info->args;
  int command = args[1], fd = AT_FDCWD, flags = 0, paths = 0;
  if (call == CALLS + CALL_COUNT || (call->number == SYS_ioctl && command != CLONE_FILE)) return 0;
  if (call->number == SYS_mmap && !(args[2] & PROT_WRITE && args[3] & MAP_SHARED)) return 0;
  int locks = (command >= F_GETLK && command <= F_SETLKW) ||
              (command >= F_OFD_GETLK && command <= F_OFD_SETLKW);
  if (call->number == SYS_fcntl && !locks) return 0;

  // A kernel lock orders the programs wherever its file is.
  int is_step = !strcmp(call->op, "lock");
  static char path[2][2 * PATH_MAX + 16];
  for (const char *kind = call->arguments; *kind; kind += 2) {
    uint64_t value = args[kind[1] - '0'];
    if (*kind == 'o') flags = value;
    if (*kind == 'd' || *kind == 'f') fd = value;
    if (*kind != 'p' && *kind != 'f') continue;
    resolve(id, fd, *kind == 'p' ? value : 0, path[paths]);
    is_step |= !strncmp(path[paths++], root, strlen(root));
  }
  if (!is_step) return 0;
  fprintf(out, "[\"step\",%d,\"%s\",%d", id, call->op, flags);
  for (int at = 0; at < paths; at++) {
    fputs(",\"", out);
    for (unsigned char *c = (unsigned char *)path[at]; *c; c++)
      fprintf(out, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    fputc('"', out);
  }
  fputs("]\n", out);
  return 1;
}

static void on_event(pid_t id, int status) {
  struct thread *thread = thread_of(id);
  struct info info = {.value = -EINTR};
  int stop = WIFSTOPPED(status) ? WSTOPSIG(status) : 0, event = status >> 16;
  int returned = stop == (SIGTRAP | 0x80);
  if ((returned || event == PTRACE_EVENT_SECCOMP) && ptrace(GET_SYSCALL_INFO, id, sizeof info, &info) < 0)
    if (errno == EIO) fail("ptrace needs Linux 5.3");
  unsigned long former = id;
  if (event == PTRACE_EVENT_EXEC) ptrace(PTRACE_GETEVENTMSG, id, 0, &former);
  if (thread->state != FREE) {
    // An exec stops once more before it returns.
    fprintf(out, "[\"done\",%d,%d]\n", id, info.value < 0 && !event ? (int)info.value : 0);
    thread->state = FREE;
    owes_idle = 1;
  }
  if (!stop) *thread = threads[--count];
  else if (event == PTRACE_EVENT_SECCOMP && report(id, &info)) thread->state = HELD, owes_idle = 1;
  else if (event == PTRACE_EVENT_STOP && stop != SIGTRAP) ptrace(PTRACE_LISTEN, id, 0, 0);
  else ptrace(PTRACE_CONT, id, 0, event || returned ? 0 : stop);
  // A thread that makes an exec takes its leader's id, and the end of its own is never reported.
  if (former != (unsigned long)id) on_event(former, 0);
}

// Whether every thread is held or asleep. One that waits for a processor or for the disk is neither.
static int is_idle(void) {
  for (int at = 0; at < count; at++) {
    if (threads[at].state == HELD) continue;
    char text[128] = "", name[64];
    sprintf(name, "/proc/%d/task/%d/stat", threads[at].id, threads[at].id);
    int fd = open(name, O_RDONLY), length = read(fd, text, sizeof text - 1);
    close(fd);
    if (length > 0 && strrchr(text, ')')[2] != 'S') return 0;
  }
  return 1;
}

// Kills and reaps what is left, so that no dead process still looks alive, and ends as the program did.
static void finish(int status) {
  fflush(out);
  for (int at = 0; at < count; at++) kill(threads[at].id, SIGKILL);
  int event;
  for (pid_t id; (id = waitpid(-1, &event, __WALL)) > 0;) if (WIFSTOPPED(event)) kill(id, SIGKILL);
  if (WIFSIGNALED(status)) signal(WTERMSIG(status), SIG_DFL), raise(WTERMSIG(status));
  _exit(WEXITSTATUS(status));
}

static pid_t start(char **argv) {
  int gate[2];
  if (pipe2(gate, O_CLOEXEC)) fail("pipe");
  pid_t child = fork();
  if (child == 0) {
    if (close(gate[1]) || read(gate[0], gate, 1) != 1) _exit(126);
    install_filter();
    execvp(*argv, argv);
    fail(*argv);
  }
  long follow = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
  long options = follow | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
  if (ptrace(PTRACE_SEIZE, child, 0, options)) fail("ptrace");
  if (write(gate[1], "", 1) != 1) fail("write");
  return thread_of(child)->id;
}

int main(int argc, char **argv) {
  root = argv[1];
  fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
  out = fdopen(CHANNEL, "w");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t program = start(argv + 2);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGALRM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  ualarm(TICK_MS * 1000, TICK_MS * 1000);
  struct pollfd news[] = {{CHANNEL, POLLIN}, {signalfd(-1, &signals, SFD_NONBLOCK), POLLIN}};

  for (int heard = 0, asked = 0, result = 0, idle_ms = 0;;) {
    int status, held = 0, tick = 0;
    for (struct signalfd_siginfo got; read(news[1].fd, &got, sizeof got) > 0;)
      tick |= got.ssi_signo == SIGALRM;
    pid_t id;
    while ((id = waitpid(-1, &status, __WALL | WNOHANG)) > 0) {
      if (id == program && !WIFSTOPPED(status)) result = status, program = 0;
      on_event(id, status);
    }
    // What the program has left in the background ends once it has long been idle.
    if (id < 0 || (!program && idle_ms > LINGER_MS)) finish(result);
    for (int at = 0; at < count; at++) held |= threads[at].state == HELD;
    // Twice, as a thread may wake one that has been looked at, and then go to sleep.
    if ((held ? owes_idle : tick || asked) && is_idle() && is_idle()) {
      fprintf(out, "[\"idle\",%d,%d]\n", TICK_MS, heard);
      idle_ms = held || program ? 0 : idle_ms + TICK_MS;
      owes_idle = asked = 0;
    }
    fflush(out);
    if (poll(news, 2, held && owes_idle ? 1 : -1) < 0 || !news[0].revents) continue;
    if (read(CHANNEL, &id, sizeof id) != sizeof id) news[0].fd = -1, id = 0;
    if (id < 0) finish(SIGKILL);
    heard++, owes_idle = 1, asked = id == 0;
    if (id && !ptrace(PTRACE_SYSCALL, id, 0, 0)) thread_of(id)->state = IN_STEP;
  }
}
