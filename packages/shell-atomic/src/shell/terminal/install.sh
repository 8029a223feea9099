# A terminal keeps each version of our code in a directory of its own, which never changes. runtime-1.SHELL names the
# one in use, and is replaced by a rename. So a command that runs through an upgrade finishes with the code it began.

# __SA_install PLACE SETTINGS NAME TEXT...: writes the code, and the file that names it, under PLACE.
__SA_install() {
  local __sa_into="$1/code-$__sa_version"
  __SA_run mkdir "$__sa_into" && __SA_builtin printf '%s\n' "# shell-atomic code $__sa_version" "$2" \
    "__sa_state=\$__SA_dir/.shell-atomic; __sa_code=\$__sa_state/code-$__sa_version" \
    '[ ! -s "$__sa_code/runtime" ] || \. "$__sa_code/runtime"' >"$1/runtime-1.$__sa_dialect" || return 1
  shift 2
  while [ "$#" -gt 0 ]; do
    __SA_builtin printf '%s\n' "$2" >"$__sa_into/$1" || return 1
    case $1 in runtime | save | definitions | redefine) __SA_compile "$__sa_into/$1" || return 1 ;; esac
    shift 2
  done
}

# Version 1 has its settings in its code: $1 is the text of its runtime, begin and save.
__SA_old_settings() {
  local __sa_patterns="${1#*|BASH_VERSINFO}" __sa_rest="${1##*"${__sa_nl}__sa_temp=tmp."}"
  __sa_patterns=${__sa_patterns%%)*}
  case $1 in *' __sa_definitions=on'"$__sa_nl"*) set -- on ;; *) set -- '' ;; esac
  __sa_settings="__sa_exclude='${__sa_patterns#|UID|EUID|GID|EGID|USERNAME}' __sa_definitions=$1 __sa_temp=tmp.$__sa_rest"
}

# Brings the code of a terminal up to this version, and never down. Its log, base and DIR/run stay as they are.
__SA_upgrade() {
  local __sa_state="$__SA_dir/.shell-atomic" __sa_loader="runtime-1.$__sa_dialect" __sa_found __sa_settings __sa_work
  __sa_found=$(__SA_exec cat "$__sa_state/$__sa_loader")
  case $__sa_found in
    '# shell-atomic code '*)
      __sa_found=${__sa_found#* code }
      [ "${__sa_found%%"$__sa_nl"*}" -lt "$__sa_version" ] || return 0
      __sa_settings=${__sa_found#*"$__sa_nl"}
      __sa_settings=${__sa_settings%%"$__sa_nl"*} ;;
    *"${__sa_nl}__sa_temp=tmp."*)
      [ -s "$__sa_state/save" ] || return 1
      __SA_old_settings "$(__SA_run cat "$__sa_state/save" "$__sa_state/begin" 2>/dev/null)$__sa_nl$__sa_found"
      __SA_run rm -f "$__sa_state/$__sa_loader.zwc"
      : >|"$__sa_state/rename" ;;
    *) return 1 ;;
  esac
  __sa_work=$(__SA_exec mktemp -d "$__sa_state/upgrade.XXXXXXXXXX") && __SA_install "$__sa_work" "$__sa_settings" "$@" &&
    { __SA_run mv "$__sa_work/code-$__sa_version" "$__sa_state/" || [ -d "$__sa_state/code-$__sa_version" ]; } &&
    __SA_run mv -f "$__sa_work/$__sa_loader" "$__sa_state/$__sa_loader"
  set -- "$?"
  [ -z "$__sa_work" ] || __SA_run rm -rf "$__sa_work"
  return "$1"
}
