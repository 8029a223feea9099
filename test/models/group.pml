/*
 * A commit that processes share, with no lock and no guards at all: group/. Process 0 founds a group, process 1
 * joins it, and process 2 joins it too or, with OUTSIDER, is an ordinary transaction, such as an older release's.
 *
 * A version of the file is the set of changes that it includes. None replaces a version that it does not include;
 * an acknowledged change is in the file, and one that was refused for certain never is. A group is not given up
 * under a member that could still land it, and stops no transaction that began after its end.
 */
#include "common.pml"

byte file;
byte identity; /* whose landing the file is; 0 at first, and OTHER after an ordinary transaction */
#define OTHER 8
byte acknowledged, refused, innocent;

/* The log. A record that decides something counts only if the log is as long as its author saw it. */
byte length, base, baseIdentity, draft, able, staged;
bool sealed, landed, changed, failed;
#define undecided (!landed && !changed && !failed)
#define inPlace (saw == length && undecided)

inline withdraw() { ok = (entries & ME) != 0; unlink(ME) }

inline publish(content, who) {
  withdraw();
  if :: ok -> assert(!(file & ~content)); file = content; identity = who :: else fi
}

inline transaction() {
  step(create(ME); innocent = (undecided -> 0 : ME));
  list(~ME);
  do :: step(seen; unlink(lowest(seen))) :: !seen -> break od;
  step(mine = file | ME);
  step(publish(mine, OTHER); if :: ok -> acknowledged = acknowledged | ME :: else -> refused = refused | ME fi)
}

inline land() {
  step(saw = length);
  step(ok = inPlace; if :: ok -> sealed = true; able = able | ME; length++ :: else fi; saw = 0);
  if :: !ok -> goto done :: else fi;
  step(create(ME));
  list(~ME);
#ifndef NO_LOOK_BEFORE_THE_SWEEP
  step(ok = undecided);
  if :: !ok -> goto fail :: else fi;
#endif
  do :: step(seen; assert(!(lowest(seen) & innocent)); unlink(lowest(seen))) :: !seen -> break od;
  step(mine = file; found = identity);
  step(saw = length; ok = undecided; stamps = staged);
  if
  :: !ok -> goto fail
  :: ok && (found & stamps) -> step(landed = true; length++)
#ifndef NO_LOOK_AT_THE_BASE
  :: ok && !(found & stamps) && (mine != base || stamps && found != baseIdentity) ->
    step(if :: inPlace -> changed = true; length++ :: else fi)
#endif
  :: else ->
    step(saw = length; mine = draft);
    step(ok = inPlace; if :: ok -> staged = staged | ME; length++ :: else fi);
    /* The rename can fail by itself too. */
    if :: ok -> step(publish(mine, ME)) :: ok = false fi;
    if :: ok -> step(landed = true; length++) :: else -> goto fail fi
  fi;
  goto done;
fail:
  step(able = able & ~ME; staged = staged & ~ME; length++);
done:
  step(unlink(ME); seen = 0; ok = 0; found = 0; saw = 0; mine = 0; stamps = 0)
}

inline finish() {
  land();
  step(saw = length; ok = !(able & ME) && !(able & ~dead));
#ifdef GIVE_UP_ALONE
  ok = !(able & ME);
#endif
  step(if :: ok && inPlace -> assert(!(able & ~dead)); failed = true; length++ :: else fi; saw = 0);
#ifdef ALWAYS_CERTAIN
#define mayHaveLanded false
#else
#define mayHaveLanded staged
#endif
  step(
    if
    :: landed -> acknowledged = acknowledged | ME
    :: !landed && !undecided && !mayHaveLanded -> refused = refused | ME
    :: else
    fi
  )
}

active [N + 1] proctype writer() {
  bool ok;
  byte mine, saw, found, stamps;
  if
  :: _pid == 0 ->
    step(mine = file; found = identity);
    step(base = mine; baseIdentity = found; draft = mine | ME; able = ME; length = 1; mine = 0; found = 0);
    ok = true
#ifdef OUTSIDER
  :: _pid == 2 -> transaction(); ok = false
#endif
  :: _pid == HEIR ->
    othersAreOver;
    assert(!(acknowledged & ~file));
    assert(!(refused & file))
  :: else ->
    step(ok = length && !sealed && undecided; if :: ok -> able = able | ME; length++ :: else fi; saw = length; mine = draft | ME);
#ifdef DRAFT_ANY_LENGTH
    step(if :: ok -> draft = mine; length++ :: else fi; saw = 0; mine = 0)
#else
    step(ok = ok && inPlace; if :: ok -> draft = mine; length++ :: else fi; saw = 0; mine = 0)
#endif
#ifndef OUTSIDER
    /* Three landers make too many states. */
    ; if :: _pid == 2 && ok -> step(ok = false; if :: landed -> acknowledged = acknowledged | ME :: else fi) :: else fi
#endif
  fi;
  if :: ok -> ok = false; finish() :: else fi;
  atomic { ok = false; mine = 0; ended = ended | ME; goto end };
die:
  atomic { ok = false; mine = 0; saw = 0; found = 0; stamps = 0 };
  perish;
end:
  skip
}
