/*
 * A terminal's log. Two commands each restore the state and then append one delta; whoever lands a delta may make a
 * checkpoint. There is no lock. A state is a set of bits, one for each command whose change it holds.
 */
#define LAST 3
#define HEIR 2
#define ME (1 << _pid)

#define FREE 0
#define EMPTIED 128
byte log[LAST + 2];        /* FREE, EMPTIED, or the bit of the command that wrote the delta */
byte checkpoint[LAST + 1]; /* 0 if there is none, else PRESENT and a state */
#define PRESENT 64
byte landed;               /* every change that has been linked into the log */
byte over;

/* One file operation. The process may wait for any time before it, or die instead. */
#define step(operation) if :: atomic { operation } :: _pid != HEIR -> goto finish fi

/* Leaves the state in `state`, and the number of its last delta in `at`. Any checkpoint may be tried, as a glob may be old. */
inline restore() {
  do
  :: step(before = landed; if :: at = 0 :: at = 1 :: at = 2 :: at = 3 fi; state = checkpoint[at]);
     do
     :: state == 0 -> break
     :: else ->
        step(found = log[at + 1]);
        if
        :: found == FREE -> break
        :: else ->
           step(found = log[at + 1]; at++);
#ifdef NO_RESTART
           state = state | (found & 7)
#else
           state = (found == EMPTIED || found == FREE -> 0 : state | found)
#endif
        fi
     od;
     if :: state != 0 -> break :: else fi
  od;
  atomic { assert((state & before) == before); before = 0; found = 0 }
}

inline append() {
  do
  :: at++;
#ifdef RENAME_INTO_LOG
     step(found = log[at]);
     step(if :: found == FREE -> log[at] = ME; landed = landed | ME :: else fi);
#else
     step(found = log[at]; if :: found == FREE -> log[at] = ME; landed = landed | ME :: else fi);
#endif
     if :: found == FREE -> break :: else fi
  od
}

inline bury() {
  n = 1;
  do
  :: n > at -> break
#ifdef UNLINK_DELTAS
  :: else -> step(log[n] = FREE; n++)
#else
  :: else -> step(log[n] = EMPTIED; n++)
#endif
  od
}

inline compact() {
  restore();
#ifdef BURY_FIRST
  bury();
#endif
  step(if :: checkpoint[at] == 0 -> checkpoint[at] = state :: else fi);
  bury();
  n = 0;
  do
  :: n >= at -> break
  :: else -> step(checkpoint[n] = 0; n++)
  od
}

/* Whether some checkpoint has all of its later deltas, so that a restore can succeed. */
#define whole(m) (checkpoint[m] != 0 && (m >= 1 || log[1] != EMPTIED) && (m >= 2 || log[2] != EMPTIED))
#define restorable (whole(0) || whole(1) || whole(2))

/* The heir runs once the others have ended or died, and must find every change that landed. */
active [3] proctype command() {
  byte at, state, before, found, n;
  atomic { if :: _pid == 0 -> checkpoint[0] = PRESENT :: else -> (checkpoint[0] | checkpoint[1] | checkpoint[2]) != 0 fi };
  if :: _pid == HEIR -> over == 3; assert(restorable) :: else fi;
  restore();
  if
  :: _pid != HEIR -> append(); if :: compact() :: skip fi
  :: else
  fi;
finish:
  atomic { over = over | ME; at = 0; state = 0; before = 0; found = 0; n = 0 }
}
