__SA_postpone() { __sa_postponed="__SA_step$__sa_at() {"$'\n'"$1"$'\n:\n}\n'"__SA_steps+='__SA_step$__sa_at;'" }
__SA_lighten() { : }

# zsh has some tools as modules, which load in a tenth of the time that a program takes to start. With them it needs no
# subshell for a umask either.
__SA_has_tools() {
  builtin zmodload -F zsh/files b:zf_chmod b:zf_ln b:zf_rm && builtin zmodload -F zsh/system b:sysopen
}
__SA_files() { if __SA_has_tools; then builtin zf_$1 "${@:2}"; else __SA_run "$@"; fi }

__SA_link() {
  local __sa_fd
  __SA_has_tools || { __SA_link_with_ln "$@"; return $? }
  builtin sysopen -w -o creat,excl,cloexec -m 600 -u __sa_fd "$1" || return 75
  {
    builtin zf_chmod 600 "$1" && __SA_print_step >&$__sa_fd && builtin zf_ln "$1" "$2"
  } always {
    exec {__sa_fd}>&-
  }
}
