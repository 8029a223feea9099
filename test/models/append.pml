/*
 * Appends beside a transaction that rewrites the file, with no lock at all: log/append.ts and
 * commit/append-entry.ts. No acknowledged record is lost, and the rewrite reads no half of a dead one's.
 *
 * Processes 0 and 1 append; process 2 and the heir rewrite. A write is two steps only for a process that dies
 * between them, since the kernel keeps other appends out of the middle of one. That is tried only while its
 * lock holds: a kill and a failed lock together can leave half a record.
 */
#include "common.pml"

byte records[3]; /* for each inode that the file has been, the whole records in it */
byte half[3];    /* and the record that it ends in half of */
byte inode, acknowledged, begun;

inline begin() { create(ME); begun = begun | ME }

inline sweep() {
  list(~ME);
  do
  :: atomic { seen -> entry = lowest(seen) };
#ifndef NO_COMPLETION
    step(if :: half[inode] & entry & entries -> records[inode] = records[inode] | entry; half[inode] = 0 :: else fi);
#endif
    step(unlink(entry); entry = 0)
  :: !seen -> break
  od
}

inline withdraw() { ok = (entries & ME) != 0; unlink(ME) }

inline append() {
#ifdef OPEN_BEFORE_SWEEP
  step(begin()); step(mine = inode); sweep();
#elif defined(NO_SWEEP)
  step(begin()); step(mine = inode);
#else
  step(begin()); sweep(); step(mine = inode);
#endif
  if
  :: step(records[mine] = records[mine] | ME)
  :: atomic { entries == ME && (begun & ~(dead | ended)) == ME && !half[mine] -> half[mine] = ME; goto die }
  fi;
#ifdef NO_LOOK_AFTER_WRITING
  step(withdraw(); acknowledged = acknowledged | ME)
#else
  step(withdraw(); if :: ok -> acknowledged = acknowledged | ME :: else fi)
#endif
}

inline rewrite() {
  step(begin()); sweep();
  step(mine = records[inode]; assert(!half[inode] || !(entries & ME)));
  step(withdraw(); if :: ok -> inode++; records[inode] = mine :: else fi)
}

active [N + 1] proctype writer() {
  bool ok;
  byte mine, entry;
  if
  :: _pid < 2 -> append()
  :: _pid == 2 -> rewrite()
  :: _pid == HEIR -> othersAreOver; rewrite(); assert(!(acknowledged & ~records[inode])); assertTidy(!entries)
  fi;
  atomic { ok = false; mine = 0; ended = ended | ME; goto end };
die:
  atomic { ok = false; mine = 0; entry = 0 };
  perish;
end:
  skip
}
