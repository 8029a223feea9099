# Which variables are saved. A list of names is a string with a space before each; `eval "set -- $list"` splits it
# whatever IFS is.
__sa_nl='
'

# These describe one process, or do more than store a value when they are set. HISTFILESIZE trims the history file.
__SA_is_volatile() {
  case $1 in
    _ | __sa_* | __SA_* | PWD | OLDPWD | SHLVL | IFS | OPTIND | LINENO | RANDOM | SRANDOM | SECONDS) ;;
    EPOCHSECONDS | EPOCHREALTIME | PPID | BASHPID | BASHOPTS | SHELLOPTS | BASH_VERSINFO | HISTFILE | HISTFILESIZE) ;;
    UID | EUID | GID | EGID | USERNAME) [ -n "${ZSH_EVAL_CONTEXT-}" ] ;;
    *) return 1 ;;
  esac
}

# Each pattern in $__sa_exclude has a | before it.
__SA_is_excluded() {
  [ -n "$__sa_exclude" ] && eval "case \$1 in _$__sa_exclude) ;; *) return 1 ;; esac"
}

# Each thing that a command can change has a key: a variable's name, `f:NAME`, `a:NAME` or `s:NAME` for a function, an
# alias or a setting, and `.` for the directory. This notes the key $1, and succeeds if its change is to be saved: not
# if it is $__sa_lost to a later command, or $__sa_dropped as no work of this one. A name that needs quotes has no key.
__SA_wins() {
  case $1 in *[!A-Za-z0-9_.:+/-]*) return 0 ;; esac
  __sa_keys="$__sa_keys $1"
  case "$__sa_lost$__sa_dropped " in *" $1 "*) return 1 ;; esac
}

__SA_may_be_list() { case $1 in *PATH | *PATHS | *_DIRS) ! __SA_is_excluded "$1" ;; *) return 1 ;; esac; }

# __SA_compare calls these two for each export that differs: with its name and its old value, and with its name.
__SA_changed() {
  if __SA_is_volatile "$1"; then return 0; fi
  if __SA_may_be_list "$1"; then __sa_lists="$__sa_lists $1"; eval "__sa_old_$1=\$2"; fi
  __SA_wins "$1" || return 0
  if __SA_is_excluded "$1"; then __sa_withheld="$__sa_withheld $1"; else __sa_changed="$__sa_changed $1"; fi
}
__SA_gone() { __SA_is_volatile "$1" || ! __SA_wins "$1" || __sa_gone="$__sa_gone $1"; }

# Sets $__sa_text to the commands that unset the names in $__sa_gone and give those in $__sa_changed their values.
__SA_compose() {
  __sa_text=
  eval "set -- $__sa_gone"
  for __sa_name; do __SA_add_unset "$__sa_name"; done
  eval "set -- $__sa_changed"
  for __sa_name; do
    eval "__SA_quote_value $__sa_name \"\${__sa_value_$__sa_name-\$$__sa_name}\" \"\${__SA_host_$__sa_name-}\""
    __SA_add_export "$__sa_name=$__sa_quoted"
  done
}

# __SA_quote_value NAME VALUE HOST: quotes a value. Where it holds HOST, the host's own list of that name, the word has
# a reference instead, which each reader fills from its host. An empty list must not become an empty element.
__SA_quote_value() {
  case ${3:+:$2:} in *":$3:"*) ;; *) __SA_quote "$2"; return 0 ;; esac
  local __sa_whole=":$2:" __sa_word="\"\$__SA_host_$1\"" __sa_colon="\"\${__SA_host_$1:+:}\""
  __sa_facts="$__sa_facts __SA_host_$1=\${__SA_host_$1-\${__SA_compacting:-\${$1-}}}"
  set -- "${__sa_whole%%":$3:"*}" "${__sa_whole#*":$3:"}"
  [ -z "$1" ] || { __SA_quote "${1#:}"; __sa_word=$__sa_quoted$__sa_colon$__sa_word __sa_colon=:; }
  [ -z "$2" ] || { __SA_quote "${2%:}"; __sa_word=$__sa_word$__sa_colon$__sa_quoted; }
  __sa_quoted=$__sa_word
}

__sa_changed='' __sa_gone='' __sa_withheld='' __sa_lists='' __sa_keys='' __sa_lost='' __sa_dropped=''
