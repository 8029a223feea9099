# The program `compact STATE CODE TEMP PATH EXCLUDE` replays the log, and publishes what comes of it as a checkpoint.
# Several may run at once, and one may die at any point. Definitions are stored as their difference from the base.
# $__SA_compacting stands in for each list of the host's.
__sa_state=$1 __sa_code=$2 __sa_temp=$3 __sa_path=$4 __sa_exclude=$5 __sa_flags='' __sa_set='' __SA_compacting=/__SA_host__
export PATH
__SA_plainly __SA_read || exit 1
__sa_exclude=$__sa_exclude$__SA_excluded
[ -z "$__SA_merges" ] || __SA_include merge || exit 1
if [ -n "$__SA_defines" ]; then
  __SA_include definitions && __SA_include redefine && [ -s "$__sa_state/base" ] && . "$__sa_state/base" || exit 1
  # Settings are not applied here, where a limit could fail the checkpoint. The last under each key is passed on.
  __SA_setting() {
    case "$__sa_set " in *" $1 "*) ;; *) __sa_set="$__sa_set $1" ;; esac
    eval "__sa_setting_$1=\$2"
  }
  __sa_definitions=on
  __SA_look
  __SA_remember
fi
