/* The Redis backend: entries with leases, grants that are announced, and messages that take any time. */

#define N 2
#define LEASE 2
#define END 3
#define ABSENT 0
#define WAITING 1
#define HELD 2

byte now, places, holders;
byte state[N], place[N], expires[N]; /* each client's entry in the server */
byte announced[N];                   /* the place in an announcement that has yet to be read */
byte trusted[N];                     /* until when each client counts on its entry */
bit inside[N];
#define other (1 - _pid)
#define holds(client) (inside[client] && now < trusted[client])

inline drop(client) { state[client] = ABSENT; place[client] = 0; expires[client] = 0 }

inline expire(client) { if :: state[client] && expires[client] <= now -> drop(client) :: else fi }

/*
 * The server counts only its own listeners, and a waiter may listen on a replica or on another node. So any
 * waiter may look dead, and any announcement may be heard. One that is not marked as saved only wakes.
 */
inline serve(client, rival) {
  if
  :: state[client] == WAITING && (state[rival] == ABSENT || (state[rival] == WAITING && place[client] < place[rival])) ->
     if
     :: state[client] = HELD; announced[client] = place[client]
     :: state[client] = HELD /* the announcement is lost, or has no mark */
     :: /* it looks dead */
#ifdef ANNOUNCE_THEN_DROP
        announced[client] = place[client];
#endif
        drop(client)
     fi
  :: else
  fi
}

inline tidy() { expire(0); expire(1); serve(0, 1); serve(1, 0) }

/* The answer is read in a later step, so the client may be paused on either side of the server's. */
inline trust() {
#ifdef LEASE_FROM_ANSWER
  trusted[_pid] = now + LEASE
#else
  trusted[_pid] = sentAt + LEASE
#endif
}

active [N] proctype client() {
  byte sentAt, seen, seenPlace;
wait:
  sentAt = now;
  atomic {
    if :: state[_pid] -> expires[_pid] = now + LEASE :: else fi;
    tidy();
    if
    :: state[_pid] == ABSENT && places == 4 -> goto end
    :: state[_pid] == ABSENT && places < 4 ->
       places++; place[_pid] = places; expires[_pid] = now + LEASE;
       state[_pid] = (state[other] -> WAITING : HELD)
    :: else
    fi;
    seen = state[_pid]; seenPlace = place[_pid]
  }
  trust();
  atomic {
    if
    :: seen == HELD
#ifdef ANY_ANNOUNCEMENT
    :: announced[_pid]
#else
    :: announced[_pid] == seenPlace
#endif
    :: seen != HELD -> goto wait
    fi;
    inside[_pid] = 1; seen = 0; seenPlace = 0; announced[_pid] = 0
  }
  do
  :: sentAt = now;
     atomic {
       seen = state[_pid];
       if :: state[_pid] -> expires[_pid] = now + LEASE :: else fi
     }
     atomic { if :: seen && now < trusted[_pid] -> trust() :: else -> break fi }
  :: break
  od;
  atomic { inside[_pid] = 0; trusted[_pid] = 0; seen = 0; sentAt = 0 }
  atomic {
#ifdef RELEASE_ANY
    if :: state[other] == HELD -> drop(other) :: else fi;
#endif
    drop(_pid); tidy()
  }
  goto wait;
end:
}

active proctype clock() {
end:
  do
  :: now < END -> now++
  :: atomic { holders = holds(0) + holds(1); assert(holders <= 1); holders = 0 }
  od
}
