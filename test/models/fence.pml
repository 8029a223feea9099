/*
 * Transactions on one file, with no lock at all: commit/fence.ts, sweep.ts and removal.ts. One that
 * writes, deletes or changes nothing succeeds only if the file is still the version that it read.
 */
#include "common.pml"

#define FENCE ME
#define REMOVAL (ME << 4)
#define REMOVALS 240

bool exists = true;
byte current; /* the processes that have read the version which stands now */
byte filled;  /* the removal directories that hold a file */

inline change(toExist) { assert(current & ME); current = 0; exists = toExist }

/* `entry` is 0 if the directory went meanwhile. */
inline clearRemoval(entry) {
  step(if :: filled & entry :: else -> unlink(entry) fi);
  if
  :: entry -> step(filled = filled & ~entry); step(unlink(entry))
  :: else
  fi
}

inline sweep() {
  list(~(FENCE | REMOVAL));
  do
  :: step(seen & ~REMOVALS; unlink(lowest(seen)))
  :: atomic { seen && !(seen & ~REMOVALS) -> directory = lowest(seen) };
    clearRemoval((seen & directory));
    directory = 0
  :: !seen -> break
  od
}

inline withdraw() { ok = (entries & FENCE) != 0; unlink(FENCE) }

inline removeFenced() {
#ifdef PLAIN_UNLINK
  step(withdraw());
  if :: ok -> step(change(false)) :: else fi
#else
  step(create(REMOVAL));
#ifndef NO_REMOVAL_SWEEP
  sweep();
#endif
  step(withdraw());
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
  :: step(withdraw(); if :: ok -> change(true) :: else fi) /* the rename over the file */
  :: step(withdraw(); assert(!ok || (current & ME)))       /* no change */
  :: ok -> removeFenced()
  fi;
  assert(_pid != HEIR || ok);
  assertTidy(!entries);
  atomic { ok = false; current = current & ~ME; ended = ended | ME; goto end };
die:
  atomic { ok = false; directory = 0; current = current & ~ME };
  perish;
end:
  skip
}
