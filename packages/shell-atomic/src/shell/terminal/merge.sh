# __SA_merge NAME OLD THEIRS OURS: a command changed a list from OLD to OURS while others changed it to THEIRS. Exports
# what comes of making the same insertions and removals in THEIRS. While it works, each element has a colon after it.
__SA_merge() {
  [ -n "$3" ] && [ "$3" != "$2" ] && __SA_is_list "$@" || return 0
  local __sa_old="${2:+$2:}" __sa_theirs="$3:" __sa_ours="$4:" __sa_merged='' __sa_removed=: __sa_item
  while [ -n "$__sa_ours" ]; do
    __SA_skip_removed
    __sa_item=${__sa_ours%%:*} __sa_ours=${__sa_ours#*:}
    if [ "$__sa_item:" != "${__sa_old%"${__sa_old#*:}"}" ]; then
      [ -n "$__sa_old" ] || [ -z "$2" ] || __SA_take_theirs "$2" "$4"
      [ -z "$__sa_item$2" ] || __sa_merged=$__sa_merged$__sa_item:
    else
      __sa_old=${__sa_old#*:}
      case :$__sa_theirs in *":$__sa_item:"*) __SA_take_theirs "$2" "$4" "$__sa_item" ;; esac
    fi
  done
  __SA_skip_removed
  __SA_take_theirs "$2" "$4"
  __SA_builtin export "$1=${__sa_merged%:}"
}

# A name like CONFIG_PATH may hold one path or a URL, and of two such values the later wins. A list keeps some element
# when it is edited, or else started empty and has a colon in it or a name that is known. A compaction cannot see into the
# host's PATH, so it takes every change to that for an edit.
__SA_is_list() {
  case $2$3$4 in *://*) return 1 ;; esac
  case $1:$2 in PATH:*/__SA_host__*) return 0 ;; esac
  case $2/$1/$3$4 in /PATH/* | /*_DIRS/* | /*LIBRARY_PATH/* | /*INCLUDE_PATH/* | /*PREFIX_PATH/* | /PKG_CONFIG_PATH/*) [ -n "$2" ] || return 0 ;; esac
  case $2/$1 in /PYTHONPATH | /NODE_PATH | /CLASSPATH | /MANPATH | /INFOPATH | /CPATH | /CDPATH | /GOPATH | /GEM_PATH) return 0 ;; esac
  [ -n "$2" ] || case $3$4 in *:*) return 0 ;; esac
  local __sa_rest="$2:"
  while [ -n "$__sa_rest" ]; do
    case :$4: in *":${__sa_rest%%:*}:"*) return 0 ;; esac
    __sa_rest=${__sa_rest#*:}
  done
  return 1
}

# Passes over the next elements of the old list that the rest of ours lacks.
__SA_skip_removed() {
  while [ -n "$__sa_old" ]; do
    case :$__sa_ours in *":${__sa_old%%:*}:"*) return 0 ;; esac
    __sa_removed=$__sa_removed${__sa_old%%:*}: __sa_old=${__sa_old#*:}
  done
}

# __SA_take_theirs OLD OURS [LAST]: takes their elements, up to LAST if given, but for those we removed or added too.
__SA_take_theirs() {
  local __sa_next
  while [ -n "$__sa_theirs" ]; do
    __sa_next=${__sa_theirs%%:*} __sa_theirs=${__sa_theirs#*:}
    if [ "$#" = 3 ] && [ "$__sa_next" = "$3" ]; then __sa_merged=$__sa_merged$3:; return 0; fi
    case :$1: in
      *":$__sa_next:"*) case $__sa_removed in *":$__sa_next:"*) continue ;; esac
        case :$2: in *":$__sa_next:"*) ;; *) continue ;; esac ;;
      *) case :$2: in *":$__sa_next:"*) continue ;; esac ;;
    esac
    __sa_merged=$__sa_merged$__sa_next:
  done
}
