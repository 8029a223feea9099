/*
 * A commit that processes share, with no lock at all: chain/. Process 0 starts a chain, process 1 joins it, and
 * process 2 joins it too or, with OUTSIDER, is an ordinary transaction, such as an older release's.
 *
 * A version of the file is the set of changes that it includes. None replaces a version that it does not
 * include; an acknowledged change is in the file, and one that was refused for certain never is.
 */
#include "common.pml"

byte file;
byte identity; /* whose landing the file is; 0 at first, and OTHER after an ordinary transaction */
#define OTHER 8
byte acknowledged, refused;

/* The log. A record that decides something counts only if the log is as long as its author saw it. */
byte length, baseIdentity, draft, seals;
bool landed;
#define CERTAIN 1
#define UNCERTAIN 2
byte dropped;

inline sweep() { list(~ME); do :: step(seen; unlink(lowest(seen))) :: !seen -> break od }
inline withdraw() { ok = (entries & ME) != 0; unlink(ME) }

inline publish(content, who) {
  withdraw();
  if :: ok -> assert(!(file & ~content)); file = content; identity = who :: else fi
}

inline transaction() {
  step(create(ME)); sweep();
  step(mine = file | ME);
  step(publish(mine, OTHER); if :: ok -> acknowledged = acknowledged | ME :: else -> refused = refused | ME fi)
}

/* A holder sweeps. A guest, who lands while a holder's callback is slow, gives way to anyone instead. */
inline land() {
  step(create(ME));
  if
  :: sweep()
  :: list(~ME);
#ifndef GUEST_GOES_ON
    if :: atomic { seen -> seen = 0 }; goto lower :: else fi;
#endif
    seen = 0
  fi;
  step(found = identity);
  step(saw = length; mine = draft; ok = landed || dropped; sealed = seals);
  if
  :: ok
  :: !ok && (found & sealed) -> step(landed = true; length++)
#ifndef NO_LOOK_AT_THE_BASE
  :: !ok && !(found & sealed) && found != baseIdentity ->
#ifdef ALWAYS_CERTAIN
    sealed = 0;
#endif
    step(if :: saw == length -> dropped = (sealed -> UNCERTAIN : CERTAIN); length++ :: else fi)
#endif
  :: else ->
#ifdef SEAL_ANY_LENGTH
    step(ok = true; seals = seals | ME; length++);
#else
    step(ok = saw == length; if :: ok -> seals = seals | ME; length++ :: else fi);
#endif
    if :: ok -> step(publish(mine, ME)) :: else fi;
    if :: ok -> step(landed = true; length++) :: else fi
  fi;
lower:
  step(unlink(ME); ok = 0; found = 0; saw = 0; mine = 0; sealed = 0)
}

inline finish() {
  if :: land() :: skip fi;
  /* Its time may run out. */
  if :: step(if :: !seals && !dropped -> dropped = CERTAIN; length++ :: else fi) :: skip fi;
  step(
    if
    :: landed -> acknowledged = acknowledged | ME
    :: !landed && dropped == CERTAIN -> refused = refused | ME
    :: else
    fi
  )
}

active [N + 1] proctype writer() {
  bool ok;
  byte mine, saw, found, sealed;
  if
  :: _pid == 0 ->
    step(mine = file | ME; found = identity);
    step(baseIdentity = found; draft = mine; length = 1; mine = 0; found = 0);
    ok = true
#ifdef OUTSIDER
  :: _pid == 2 -> transaction(); ok = false
#endif
  :: _pid == HEIR ->
    othersAreOver;
    assert(!(acknowledged & ~file));
    assert(!(refused & file))
  :: else ->
    step(saw = length; mine = draft | ME; ok = length && !seals && !dropped);
#ifdef DRAFT_ANY_LENGTH
    step(if :: ok -> draft = mine; length++ :: else fi; saw = 0; mine = 0)
#else
    step(ok = ok && saw == length; if :: ok -> draft = mine; length++ :: else fi; saw = 0; mine = 0)
#endif
  fi;
  if :: ok -> ok = false; finish() :: else fi;
  atomic { ok = false; mine = 0; ended = ended | ME; goto end };
die:
  atomic { ok = false; mine = 0; saw = 0; found = 0; sealed = 0 };
  perish;
end:
  skip
}
