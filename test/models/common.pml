/* A side directory and mortal processes, for the takeover, sharing and fence models. */

#define N 3
/* Runs alone once the other three have ended or died, and never dies. */
#define HEIR N
#define ME (1 << _pid)

byte entries;       /* one bit for each entry that exists */
byte listed[N + 1]; /* what each process has listed and has yet to deal with */
byte dead, ended, holders; /* one bit for each process */
hidden byte gone;
#define seen listed[_pid]
#define othersAreOver ((dead | ended) & 7) == 7

/* One file operation. The process may wait for any time before it, or die instead. */
#define step(operation) if :: atomic { operation } :: _pid != HEIR -> goto die fi
#define perish atomic { dead = dead | ME; holders = holders & ~ME; seen = 0 }

/* A weakened protocol is checked without this, so that it has to fail for a graver reason than litter. */
#ifdef TIDY
#define assertTidy(condition) assert(_pid != HEIR || (condition))
#else
#define assertTidy(condition) skip
#endif

#define lowest(bits) ((bits) & -(bits))

inline create(entry) { entries = entries | entry }

/* A name is never used twice, so an old listing cannot reach the next entry that has this bit. */
inline unlink(entry) {
  gone = entry;
  entries = entries & ~gone;
  listed[0] = listed[0] & ~gone;
  listed[1] = listed[1] & ~gone;
  listed[2] = listed[2] & ~gone;
  listed[3] = listed[3] & ~gone
}

inline maybe(kinds, entry) { if :: entries & (kinds) & ~seen & entry -> seen = seen | entry :: skip fi }

/* Not atomic: it shows every entry that lasts throughout, and any of those that come meanwhile. */
inline list(kinds) {
  step(seen = entries & (kinds));
  step(maybe(kinds, 1); maybe(kinds, 2); maybe(kinds, 4); maybe(kinds, 16); maybe(kinds, 32); maybe(kinds, 64))
}
