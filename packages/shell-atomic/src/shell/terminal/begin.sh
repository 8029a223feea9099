# What every command does first: read the log, and go to its directory before the user's functions and aliases exist.
# Parsing is a large part of what a command costs, so all that only some commands need is in files of its own.
__SA_damaged() { __SA_fail "the terminal in $__SA_dir is gone or damaged; dispose of it and run its init script"; }
__sa_temp=$__sa_state/$__sa_temp __sa_path=${PATH-} __sa_out=1
__sa_wanted='' __sa_marker='' __sa_into='' __sa_env='' __sa_listing='' __sa_here='' __sa_trapped='' __sa_flags=''

if [ "$1" != -- ]; then
  __SA_include options || __SA_damaged
  __SA_plainly __SA_options "$@"
  [ -z "$__sa_exposed" ] || __SA_hide_values "$@"
fi
__SA_plainly __SA_read || __SA_damaged
[ -z "$__sa_wanted$__SA_unscrubbed" ] || __SA_include exclude || __SA_damaged
__sa_exclude=$__sa_exclude$__SA_excluded

if [ -n "$__sa_into" ]; then
  __SA_enter
else
  __SA_builtin cd "$__SA_cwd" 2>/dev/null || __SA_include move-up || __SA_damaged
fi
__sa_start=$PWD OLDPWD=${__SA_oldpwd:-$PWD}

[ -z "$__sa_definitions$__SA_defines" ] || __SA_include definitions || __SA_damaged
[ -z "$__SA_merges" ] || __SA_include merge || __SA_damaged
[ -s "$__sa_state/base" ] || __SA_damaged
