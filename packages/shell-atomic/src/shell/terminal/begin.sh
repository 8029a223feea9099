# What every command does first: read the log, and go to its directory before the user's functions and aliases exist.
# Parsing is a large part of what a command costs, so all that only some commands need is in files of its own.
__SA_damaged() { __SA_fail "the terminal in $__SA_dir is gone or damaged; dispose of it and run its init script"; }
__sa_temp=$__sa_state/$__sa_temp __sa_path=${PATH-} __sa_out=1 __sa_job=$!
__sa_wanted='' __sa_marker='' __sa_into='' __sa_env='' __sa_listing='' __sa_here='' __sa_trapped='' __sa_flags='' __sa_signal=''

if [ "$1" != -- ]; then
  __SA_include options || __SA_damaged
  __SA_plainly __SA_options "$@"
  [ -z "$__sa_exposed" ] || __SA_hide_values "$@"
fi
__SA_plainly __SA_read || __SA_damaged
[ -z "$__sa_wanted$__SA_unscrubbed" ] || __SA_include exclude || __SA_damaged
__sa_exclude=$__sa_exclude$__SA_excluded

# Commands are ordered by their start: by the length of the log then, and next by a count. Two that count at the same
# moment may tie, but a command always comes after those whose changes it has seen.
__SA_builtin trap '' XFSZ
__sa_found=0
{ read -r __sa_found <"$__sa_state/started" && [ -z "${__SA_unsaved-}" ] &&
  __SA_builtin echo "$((__sa_found + 1))" 1<>"$__sa_state/started"; } 2>/dev/null
__SA_started=$((__sa_at * 1000000000 + __sa_found))
[ -z "${__SA_channel-}" ] || { __SA_include host && __SA_plainly __SA_ask; } || __SA_damaged

if [ -n "$__sa_into" ]; then
  __SA_enter
else
  __SA_builtin cd "$__SA_cwd" 2>/dev/null || __SA_include move-up || __SA_damaged
fi
__sa_start=$PWD OLDPWD=${__SA_oldpwd:-$PWD}

[ -z "$__sa_definitions$__SA_defines" ] || __SA_include definitions || __SA_damaged
[ -z "$__SA_merges" ] || __SA_include merge || __SA_damaged
case $__SA_command in *wait* | *rm* | *cp* | *mv* | *ln*) __SA_include unattended || __SA_damaged ;; *) __SA_mend() { :; } ;; esac
[ -s "$__sa_state/base" ] || __SA_damaged
