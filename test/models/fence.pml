/*
 * Transactions on one file, with no lock at all: commit/fence.ts, sweep.ts and removal.ts. One that
 * writes, deletes or changes nothing succeeds only if the file is still the version that it read.
 *
 * With WINDOWS, a rename or an unlink opens the file and later acts on the handle, wherever the file is by
 * then. A sweep therefore opens with no sharing and deletes on close (core's platform/windows.ts).
 */
#include "common.pml"

#define FENCE ME
#define REMOVAL (ME << 4)
#define REMOVALS 240

bool exists = true;
byte current; /* the processes that have read the version which stands now */
byte filled;  /* the removal directories that hold a file */

byte published; /* with UNLINK_BY_HANDLE, the staged file that is now the file itself */
byte opened;  /* the staged files that their owners have a handle on */

inline change(toExist) { assert(current & ME); current = 0; exists = toExist }

/* `entry` is 0 if the directory went meanwhile. */
inline clearRemoval(entry) {
  step(if :: filled & entry :: else -> unlink(entry) fi);
  if
  :: entry -> step(filled = filled & ~entry); step(unlink(entry))
  :: else
  fi
}

inline evict() {
#if defined(UNLINK_BY_HANDLE)
  step(seen & ~REMOVALS; directory = lowest(seen));
  step(
    /* Its owner has renamed it, and it is the file itself that goes. */
    if :: published & directory -> assert(!published) :: else fi;
    unlink(directory);
    directory = 0
  )
#else
  /* Once it is open with no sharing nobody else can open it, so it is as good as gone. */
  step((seen & ~REMOVALS) && !(lowest(seen) & opened); unlink(lowest(seen)))
#endif
}

inline sweep() {
  list(~(FENCE | REMOVAL));
  do
  :: evict()
  :: atomic { seen && !(seen & ~REMOVALS) -> directory = lowest(seen) };
    clearRemoval((seen & directory));
    directory = 0
  :: !seen -> break
  od
}

/* Renames or unlinks our own staged file, and does `effect` if it was still there. */
#ifdef WINDOWS
#define takeStaged(effect) \
  step(ok = (entries & FENCE) != 0; opened = opened | (entries & FENCE)); \
  step(ok = ok && (entries & FENCE); unlink(FENCE); opened = opened & ~FENCE; if :: ok -> effect :: else fi)
#else
#define takeStaged(effect) step(ok = (entries & FENCE) != 0; unlink(FENCE); if :: ok -> effect :: else fi)
#endif

inline publish() {
  change(true);
#ifdef UNLINK_BY_HANDLE
  published = FENCE
#endif
}

inline removeFenced() {
#ifdef PLAIN_UNLINK
  takeStaged(skip);
  if :: ok -> step(change(false)) :: else fi
#else
  step(create(REMOVAL));
#ifndef NO_REMOVAL_SWEEP
  sweep();
#endif
  takeStaged(skip);
  if
  :: ok -> step(ok = exists && (entries & REMOVAL); if :: ok -> change(false); filled = filled | REMOVAL :: else fi)
  :: else
  fi;
  clearRemoval((entries & REMOVAL))
#endif
}

inline read() { step(current = current | ME; ok = exists) }

active [N + 1] proctype writer() {
  bool ok;
  byte directory;
  if
  :: _pid == HEIR -> othersAreOver
  :: else
  fi;

#if defined(SWEEP_BEFORE_STAGING)
  sweep(); step(create(FENCE)); read();
#elif defined(READ_BEFORE_SWEEP)
  step(create(FENCE)); read(); sweep();
#elif defined(NO_SWEEP)
  step(create(FENCE)); read();
#else
  step(create(FENCE)); sweep(); read();
#endif
  if
  :: takeStaged(publish())
  :: takeStaged(assert(current & ME)) /* no change */
  :: ok -> removeFenced()
  fi;
  assert(_pid != HEIR || ok);
  assertTidy(!entries);
  atomic { ok = false; current = current & ~ME; ended = ended | ME; goto end };
die:
  atomic { ok = false; directory = 0; current = current & ~ME; opened = opened & ~ME };
  perish;
end:
  skip
}
