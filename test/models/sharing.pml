/*
 * Readers, writers and permits: lockfile/backend.ts and acquire/permits.ts. Taking the lock file is one
 * step here, which takeover.pml justifies. A writer holds alone, also
 * while it downgrades, at most LIMIT hold a permit, and the
 * entries of the dead keep nobody out.
 */
#include "common.pml"

#define LIMIT 2
#define READERS 15
#define PERMITS 240
#define READER ME
#define PERMIT (ME << 4)
#define isDead(entry) ((entry) & (dead | dead << 4))

byte lock; /* whose lock file it is, or 0 */
byte writers, seated;
#define count(bits) (((bits) & 1) + ((bits) >> 1 & 1) + ((bits) >> 2 & 1) + ((bits) >> 3 & 1))

inline take() { step(ok = (!lock || (lock & dead)); if :: ok -> lock = ME :: else fi) }

/* Lists, evicts the dead and counts the rest. */
inline survivors(kinds) {
  list(kinds);
  do
  :: step(
      seen;
      if
#ifndef NO_EVICTION
      :: isDead(lowest(seen)) -> unlink(lowest(seen))
#endif
      :: else -> alive++; seen = seen & ~lowest(seen)
      fi
    )
  :: !seen -> break
  od
}

/* It is a holder throughout. */
inline downgrade() {
#ifdef UNLOCK_BEFORE_REGISTERING
  step(writers = 0; lock = 0);
  step(create(READER));
#else
  step(create(READER));
  step(writers = 0; lock = 0);
#endif
  step(holders = holders & ~ME; unlink(READER))
}

inline exclude() {
#ifdef WRITER_LOOKS_FIRST
  survivors(READERS);
  take();
#else
  take();
  if :: ok -> survivors(READERS) :: else fi;
#endif
  if
  :: ok && !alive ->
    step(assert(!holders && !writers); holders = ME; writers = ME; served = true);
    if
    :: step(holders = 0; writers = 0; lock = 0)
    :: downgrade()
    fi
  :: ok && alive -> step(lock = 0)
  :: else
  fi
}

/* Leaves its entry in place, for the caller to withdraw. */
inline share() {
  step(ok = (lock & dead) != 0; if :: lock && !ok -> goto again :: else fi);
  step(create(READER));
  if :: ok -> take() :: else fi;
  if :: ok -> step(lock = 0) :: else fi;
#ifdef NO_LOOK_AFTER_REGISTERING
  ok = true
#else
  step(ok = !lock)
#endif
}

inline takePermit() {
#ifdef COUNT_BEFORE_REGISTERING
  survivors(PERMITS);
  step(create(PERMIT));
#else
  step(create(PERMIT));
  survivors(PERMITS & ~PERMIT);
#endif
  if
  :: alive < LIMIT -> step(seated = seated | ME; assert(count(seated) <= LIMIT); served = true)
  :: else
  fi;
  step(seated = seated & ~ME; unlink(PERMIT); alive = 0)
}

active [N + 1] proctype caller() {
  bool ok, served;
  byte alive;
  if
  :: _pid == HEIR -> othersAreOver
  :: else
  fi;

attempt:
  if
  :: exclude()
  :: share();
    if
    :: ok ->
      step(assert(!writers); holders = holders | ME);
      if :: takePermit() :: served = true fi
    :: else
    fi;
    step(holders = holders & ~ME; unlink(READER))
  fi;

again:
  atomic { assert(_pid != HEIR || served); ok = false; served = false; alive = 0 };
  if
  :: _pid != HEIR -> goto attempt
  :: ended = ended | ME; goto end
  fi;
die:
  atomic { writers = writers & ~ME; seated = seated & ~ME; ok = false; served = false; alive = 0 };
  perish;
end:
  skip
}
