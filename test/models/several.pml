/*
 * A transaction over two files, and its recovery, with no lock at all: several/ and commit/sweep.ts.
 * Process 0 is such a transaction; SECOND and THIRD say what runs beside it. At any moment they may all
 * be killed, or with POWER_CUT lose what was not synced, and then an heir sweeps both files' stages.
 *
 * A version of a file is the set of transactions that it includes. None replaces a version that it did
 * not read; in the end each is in all of its files or none, and in all if it was acknowledged.
 */
#define NOBODY 0
#define JOINT 1  /* a transaction over both files */
#define SINGLE 2 /* a transaction over either */
#define PLAIN 3  /* a plain write of either */
#ifndef SECOND
#define SECOND SINGLE
#endif
#ifndef THIRD
#define THIRD NOBODY
#endif
#define HEIR 3
#define ME (1 << _pid)
#define role(p) (p == 0 -> JOINT : (p == 1 -> SECOND : THIRD))
#define home(p) ((p) & 1) /* process 1 names the files in the other order */

/* Each stage has five entries for each process. */
#define entry(p, kind) (1 << ((p) * 5 + kind))
#define COMMITTED 0
#define FENCE 1
#define PART 2
#define PENDING 3
#define POINTER 4
#define has(f, p, kind) ((stage[f] & entry(p, kind)) != 0)
#define lowest(bits) ((bits) & -(bits))
#define entriesOf(p) (31 << (p) * 5)

short stage[2];
byte file[2];
byte staged[6]; /* the version that each process has made of each file */
#define next(p, f) staged[(p) * 2 + (f)]
byte acknowledged, refused, decided;
#define EDITED 8 /* with EDITOR, a person saves a file between the kill and the heir */
byte kept[2];
bool halted;
byte over; /* how many of the three have ended */

/* One file operation. A process that dies alone is one that waits here until all are halted. */
#define step(operation) \
  if :: atomic { !halted || _pid == HEIR; operation } :: atomic { mustDie -> goto die } fi
#define mustDie (halted && over == _pid && _pid != HEIR)

#ifdef POWER_CUT
short unsynced[2]; /* entries that came or went since their stage was synced */
byte durable[2];   /* each file's version when its directory was synced */
#define touch(f, bits) unsynced[f] = unsynced[f] | (bits)
#define syncStage(f) step(unsynced[f] = 0)
#define syncParent(f) step(durable[f] = file[f])
#else
#define touch(f, bits) skip
#define syncStage(f) skip
#define syncParent(f) skip
#endif

inline create(f, kind) { stage[f] = stage[f] | entry(_pid, kind); touch(f, entry(_pid, kind)) }
inline unlink(f, p, kind) { touch(f, stage[f] & entry(p, kind)); stage[f] = stage[f] & ~entry(p, kind) }

inline rename(f, from, to) {
  ok = has(f, _pid, from);
  if :: ok -> unlink(f, _pid, from); create(f, to) :: else fi
}

inline publish(f, p, kind) {
  if
  :: has(f, p, kind) ->
    assert(next(p, f) == (file[f] | 1 << p));
    file[f] = next(p, f);
    stage[f] = stage[f] & ~entry(p, kind)
  :: else
  fi
}

/* A part whose file is not the version that it was made from is moved out of the stage, and kept. */
inline rollForward(f, p) {
#if defined(EDITOR) && !defined(NO_LOOK_AT_THE_FILE)
  step(if :: has(f, p, PART) && (file[f] & EDITED) -> unlink(f, p, PART); kept[f] = 1 << p :: else fi);
#endif
  step(publish(f, p, PART));
#ifndef NO_SYNC_AFTER_ROLLING
  syncParent(f)
#endif
}

inline clear(f, p) { step(unlink(f, p, PART)); step(unlink(f, p, POINTER)) }

/* The transaction is `owner`'s, and was met as the entry `kind` in the stage of file `at`. */
inline settleTransaction() {
  step(ok = has(at, owner, POINTER));
  if
  :: !ok && stop -> step(unlink(at, owner, kind)); goto settled
  :: !ok && !stop -> goto settled
  :: else
  fi;
#ifndef KEEP_PENDING
  if :: stop -> step(unlink(home(owner), owner, PENDING)) :: else fi;
#endif
  step(ok = has(home(owner), owner, COMMITTED));
#ifdef NO_ROLL_FORWARD
  ok = false;
#endif
  if
  :: ok ->
#ifndef NO_SYNC_IN_RECOVERY
    syncStage(home(owner));
#endif
    rollForward(at, owner);
#ifndef ROLL_ONE_FILE
    step(ok = has(1 - at, owner, POINTER));
    if :: ok -> rollForward(1 - at, owner) :: else -> goto settled fi;
#endif
    step(unlink(home(owner), owner, COMMITTED))
  :: !ok && !stop -> goto settled
  :: else
  fi;
  clear(at, owner);
  step(ok = has(1 - at, owner, POINTER));
  if :: ok -> clear(1 - at, owner) :: else fi;
settled:
  skip
}

/* Not atomic: an entry that comes or goes meanwhile, as by a rename, may or may not be shown. */
inline list() {
  step(seen = stage[at] & ~entriesOf(_pid));
  step(
    unsure = seen ^ (stage[at] & ~entriesOf(_pid));
    do
    :: unsure -> if :: seen = seen ^ lowest(unsure) :: skip fi; unsure = unsure & ~lowest(unsure)
    :: else -> break
    od
  )
}

/* A plain write stops only those that it takes for dead, which here may be anyone. */
inline sweep(fencing) {
  list();
  do
  :: seen ->
    atomic {
      do :: seen & 1 << kind -> break :: else -> kind++ od;
      seen = seen & ~(1 << kind); owner = kind / 5; kind = kind % 5
    };
    if :: stop = true :: !(fencing) fi;
    if
    :: kind == FENCE -> if :: stop -> step(unlink(at, owner, FENCE)) :: else fi
    :: else -> settleTransaction()
    fi;
    atomic { owner = 0; kind = 0; stop = false; ok = false }
  :: else -> break
  od
}

inline read(f) { step(next(_pid, f) = file[f] | ME) }

inline raise() {
  step(create(at, FENCE));
  step(rename(at, FENCE, POINTER));
  if :: ok :: else -> goto lower fi;
  sweep(true)
}

inline joint() {
  at = home(_pid);
  step(create(at, PENDING));
  do
  :: raise();
    at = 1 - at;
    if :: at == home(_pid) -> break :: else fi
  od;
  read(at); read(1 - at);
  step(create(at, PART)); step(create(1 - at, PART));
#ifndef NO_SYNC_OF_PARTS
  syncStage(at); syncParent(at); syncStage(1 - at); syncParent(1 - at);
#endif
  step(rename(at, PENDING, COMMITTED); if :: ok -> decided = decided | ME :: else fi);
  if :: ok :: else -> goto lower fi;
#ifndef NO_SYNC_OF_RECORD
  syncStage(at);
#endif
  rollForward(at, _pid); rollForward(1 - at, _pid);
  step(unlink(at, _pid, COMMITTED); acknowledged = acknowledged | ME);
lower:
  at = home(_pid);
  if
  :: ok
  :: else ->
    step(unlink(at, _pid, PENDING); refused = refused | ME);
    step(unlink(at, _pid, PART)); step(unlink(1 - at, _pid, PART))
  fi;
  step(unlink(at, _pid, POINTER)); step(unlink(1 - at, _pid, POINTER))
}

inline single() {
  step(create(at, FENCE));
  sweep(true);
  read(at);
  step(ok = has(at, _pid, FENCE); publish(at, _pid, FENCE));
  if
  :: ok -> syncParent(at); step(acknowledged = acknowledged | ME)
  :: else
  fi
}

/* It may overwrite anything, but a transaction decided before it began must not overwrite it. */
inline plain() {
  step(earlier = decided);
#ifndef PLAIN_WRITE_SKIPS_SWEEP
  sweep(false);
#endif
  step(assert(!((earlier & 1) && has(at, 0, PART)) && !((earlier & 2) && has(at, 1, PART))))
}

#ifdef POWER_CUT
/* A rename is lost whole, and only with every later one to the same name. */
inline undo(f, p) {
  (file[f] & ~durable[f] & 1 << p) && file[f] == next(p, f);
  file[f] = file[f] & ~(1 << p);
  stage[f] = stage[f] | entry(p, (role(p) == JOINT -> PART : FENCE))
}

inline cutPower(f) {
  do :: undo(f, 0) :: undo(f, 1) :: undo(f, 2) :: break od;
  do
  :: unsynced[f] ->
    unsure = lowest(unsynced[f]);
    if
    :: stage[f] = stage[f] & ~unsure
    :: !((file[f] & 1) && unsure == entry(0, PART)) && !((file[f] & 2) && unsure == entry(1, PART)) ->
      stage[f] = stage[f] | unsure
    fi;
    unsynced[f] = unsynced[f] & ~unsure; unsure = 0
  :: else -> break
  od;
  durable[f] = file[f]
}
#endif

/* With three at work, each has its own file: that keeps the search short. */
inline choose() { if :: THIRD == NOBODY || _pid == 2 -> at = 0 :: THIRD == NOBODY || _pid == 1 -> at = 1 fi }

#define JOINTS (1 | (SECOND == JOINT) << 1)
#define LOCALS bool ok, stop, at; byte owner, kind, earlier; short seen, unsure

active [3] proctype writer() {
  LOCALS;
  if
  :: role(_pid) == JOINT -> joint()
#if SECOND == SINGLE || THIRD == SINGLE
  :: role(_pid) == SINGLE -> choose(); single()
#endif
#if SECOND == PLAIN || THIRD == PLAIN
  :: role(_pid) == PLAIN -> choose(); plain()
#endif
  :: else
  fi;
  atomic {
    ok = 0; at = 0; earlier = 0;
    mustDie;
die:
    ok = 0; at = 0; earlier = 0; stop = 0; owner = 0; kind = 0; seen = 0; over++
  }
}

active proctype heir() {
  LOCALS;
  halted = true;
  over == 3;
#ifdef POWER_CUT
  atomic { cutPower(0); cutPower(1) };
#endif
#ifdef EDITOR
  if :: file[0] = file[0] | EDITED :: file[1] = file[1] | EDITED fi;
#endif
  atomic {
    if :: at = 0 :: at = 1 fi;
    do
    :: sweep(true);
      /* One sweep is enough for a file: no part is left to land on it later. */
      assert(!has(at, 0, PART) && !has(at, 1, PART));
      if :: earlier -> break :: else -> earlier = true; at = 1 - at fi
    od;
    file[0] = file[0] | kept[0]; file[1] = file[1] | kept[1];
    assert((file[0] & JOINTS) == (file[1] & JOINTS));
    assert(!(acknowledged & ~(file[0] | file[1])));
    assert(!(refused & (file[0] | file[1])));
#ifndef POWER_CUT
    assert(!(decided & ~file[0]));
#ifdef TIDY
    assert(!stage[0] && !stage[1]);
#endif
#endif
  };
die:
  skip
}
