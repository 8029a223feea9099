/*
 * The lock file of the default backend: lockfile/lock-file.ts and side/held-file.ts.
 * There are never two holders, and whatever the dead leave, the next process takes the lock.
 */
#include "common.pml"

#define EMPTY 16 /* the text of an unfinished record, whoever created it */

byte lock;  /* whose file stands at the lock path, or 0 */
bool whole; /* whether that file has its record */
#define text (lock == 0 -> 0 : (whole -> lock : EMPTY))
/* The entries are claims, and each has the bit of its process. */

inline sweepClaims() {
  list(~ME);
  do
  :: step(seen; unlink(lowest(seen)))
  :: !seen -> break
  od
}

/* An unfinished record may outlast its grace at any moment, even while its creator lives. */
inline look() {
  step(read = text);
  step(
    if
    :: read == EMPTY || (read & dead)
    :: read == EMPTY && _pid != HEIR -> read = 0
#ifdef LEASE_EXPIRES
    :: read
#endif
    :: else -> read = 0
    fi
  );
  if
  :: read -> step(ok = (text == read); read = 0)
  :: else -> ok = false
  fi
}

inline takeOver() {
  step(create(ME));
#ifndef NO_CLAIM_SWEEP
  sweepClaims();
#endif
#ifndef NO_LOOK_AFTER_CLAIM
  look();
#endif
  step(
    ok = ok && (entries & ME);
    if :: ok -> lock = ME; whole = true :: else fi;
    unlink(ME)
  )
}

inline remove() {
  step(ok = (lock == ME));
  if
  :: ok -> step(lock = 0; whole = false; ok = false)
  :: else
  fi
}

inline abandon() {
  sweepClaims();
  remove()
}

inline fill() {
  if
  :: step(whole = whole || lock == ME)
  :: _pid != HEIR ->
    /*
     * The write has failed. The creator renews the file's time, which takes no space, and is assumed to remove the
     * file within that new grace: the same assumption that LEASE_EXPIRES drops for a lease.
     */
#ifndef NO_RENEWAL
    step(whole = whole || lock == ME);
#endif
    abandon();
    goto again
  fi
}

inline confirm() {
#if !defined(NO_CLAIM_SWEEP) && !defined(NO_CONFIRM_SWEEP)
  sweepClaims();
#endif
#ifndef NO_VERIFY
  step(ok = (lock == ME));
#endif
  if
  :: ok
  :: else -> abandon()
  fi
}

active [N + 1] proctype caller() {
  bool ok;
  byte read;
  if
  :: _pid == HEIR -> othersAreOver
  :: else
  fi;

take:
  step(ok = !lock; if :: ok -> lock = ME :: else fi);
  if
  :: ok -> fill()
  :: else ->
    look();
#ifdef NO_TAKEOVER
    ok = false;
#endif
    if :: ok -> takeOver() :: else fi
  fi;
  if :: ok -> confirm() :: else fi;
  if
  :: ok ->
    step(assert(!holders); holders = ME);
    step(holders = 0);
    remove();
    assertTidy(!lock && !entries)
  :: else -> assert(_pid != HEIR)
  fi;

again:
  if
  :: _pid != HEIR -> goto take
  :: ended = ended | ME; goto end
  fi;
die:
  perish;
end:
  skip
}
