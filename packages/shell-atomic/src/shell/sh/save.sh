__SA_postpone() { __sa_postponed="__SA_step$__sa_at() {$__sa_nl$1$__sa_nl:$__sa_nl}$__sa_nl"'__SA_steps=$__SA_steps'"'__SA_step$__sa_at;'"; }
__SA_link() { __SA_link_with_ln "$@"; }
__SA_files() { __SA_run "$@"; }

# Spares our tools a huge environment and the loading of a locale, as sh has no `exec -c`.
__SA_lighten() {
  [ -n "${__sa_now-}" ] || __SA_look
  [ "${#__sa_now}" -lt 32768 ] || __SA_each __SA_drop "$__sa_now"
  command export LC_ALL=C 2>/dev/null
}
