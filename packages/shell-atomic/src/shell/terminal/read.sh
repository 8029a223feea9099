# Loads a file of our code. Fails if it is missing or empty.
__SA_include() { [ -s "$__sa_code/$1" ] && . "$__sa_code/$1"; }

# The log: deltas 1..N exist without a gap, each whole or else emptied, and no number is ever freed. Checkpoint M holds
# the state after delta M, and is in place before any delta up to M is emptied. Both are steps: loading one applies
# nothing, so a reader that a checkpoint overtakes can start over. A step that has set __SA_at was read whole.
#
# Loads the steps up to the last, whose number it leaves in $__sa_at. Afterwards `eval "$__SA_steps"` applies them.
__SA_read() {
  __sa_attempt=0
  while [ "$((__sa_attempt += 1))" != 200 ]; do
    for __sa_file in "$__sa_state"/checkpoints/*; do
      __SA_at='' __SA_steps='' __SA_touched='' __SA_defines='' __SA_merges='' __SA_excluded='' __SA_unscrubbed='' __SA_wrote=''
      __sa_at=${__sa_file##*/}
      case $__sa_at in *[!0-9]*) continue ;; esac
      while __SA_load "$__sa_file" && [ "${__SA_at#[23]:}" = "$__sa_at" ]; do
        __sa_file=$__sa_state/log/$((__sa_at + 1))
        [ -e "$__sa_file" ] || { [ -d "$__sa_temp" ]; return "$?"; }
        __sa_at=$((__sa_at + 1))
      done
    done
  done
  return 1
} 2>/dev/null
