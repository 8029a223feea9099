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

# __SA_compare calls these two for each export that differs: with its name and its old value, and with its name.
__SA_changed() {
  if __SA_is_volatile "$1"; then return 0; fi
  if __SA_is_excluded "$1"; then __sa_withheld="$__sa_withheld $1"; return 0; fi
  __sa_changed="$__sa_changed $1"
  case $1 in *PATH | *PATHS | *_DIRS) __sa_lists="$__sa_lists $1"; eval "__sa_old_$1=\$2" ;; esac
}
__SA_gone() { __SA_is_volatile "$1" || __sa_gone="$__sa_gone $1"; }

# Sets $__sa_text to the commands that unset the names in $__sa_gone and give those in $__sa_changed their values.
__SA_compose() {
  __sa_text=
  eval "set -- $__sa_gone"
  for __sa_name; do __SA_add_unset "$__sa_name"; done
  [ -z "$__sa_changed" ] || eval "__SA_add_exports $__sa_changed"
}

__sa_changed='' __sa_gone='' __sa_withheld='' __sa_lists=''
