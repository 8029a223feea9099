/*
 * Fencing tokens: acquire/token.ts. The lock may be taken from its holder at any moment, and the clock gives
 * no help. Every token that is given out is greater than those of all earlier grants.
 */
#define N 3
#define step(operation) if :: atomic { operation } :: goto end fi

byte numbers;      /* bit T is set while the file of token T exists */
byte grants;       /* counts the grants; only the last is held */
byte given[N + 1]; /* the token of each grant, or 0 */

active [N] proctype holder() {
  byte grant, seen, token, i;
  atomic { grants++; grant = grants };

  /* A listing is not atomic: it looks at each name at a moment of its own, here the worst order for it. */
  for (i : 0 .. N - 1) { step(seen = seen | (numbers & (1 << (N - i)))) };
  token = (seen & 8 -> 4 : (seen & 4 -> 3 : (seen & 2 -> 2 : 1)));

#ifdef REMOVE_BEFORE_ADDING
  step(numbers = numbers & ~seen);
#endif
#ifdef OVERWRITE
  step(numbers = 1 << token);
#else
  step(numbers = numbers | 1 << token);
#endif
#ifndef NO_LOOK_AFTER_ADDING
  step(if :: grant != grants -> goto end :: else fi);
#endif
  step(numbers = numbers & ~seen);
  atomic {
    given[grant] = token;
    for (i : 1 .. N) { assert(!given[i] || i == grant || (i < grant -> given[i] < token : given[i] > token)) }
  };
end:
  skip
}
