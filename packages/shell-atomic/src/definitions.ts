import { warn } from './basics.js'
import { record, recordTag } from './dialects/dialect.js'
import type { Dialect } from './dialects/index.js'
import { sh } from './sh.js'

/** Defines `__SA_list`, for `$(...)`: all functions and aliases as records, without a fork for each. */
export function listDefinitions(d: Dialect): string {
  return sh`
__SA_list() {
${d.definitions.list}
${d.builtin} printf ${record} end .
}`
}

/** Defines `__SA_parses TEXT`, which runs none of it. An interactive zsh refuses `set -n`. */
export function parses(d: Dialect): string {
  return sh`
__SA_parses() (
  ${d.name === 'bash' ? 'builtin shopt -s extglob' : ''}
  eval "${d.name === 'zsh' ? '' : 'set -n; '}__SA_probe() { :
$1
}"
) >/dev/null 2>&1`
}

/**
 * Calls $1 for each record of the listing in $2. A body may hold the separator, so untagged pieces are rejoined.
 * Where the name allows it, `__sa_key` names a variable for the record, which spares a search of the whole listing.
 */
function eachRecord(d: Dialect): string {
  return sh`
__SA_records() {
  __sa_visit=$1 __sa_record='' IFS=$__sa_separator
  set -- ${d.name === 'zsh' ? sh`"\${(@ps:\036:)2}"` : '$2'}
  shift
  for __sa_piece; do
    case $__sa_piece in
      ${recordTag}*) ;;
      *) __sa_record=$__sa_record$__sa_separator$__sa_piece; continue ;;
    esac
    __sa_head=\${__sa_record%%"$__sa_newline"*} __sa_body=\${__sa_record#*"$__sa_newline"}
    __sa_kind=\${__sa_head%% *} __sa_name=\${__sa_head#* }
    __sa_kind=\${__sa_kind#*:}
    case $__sa_name in *[!A-Za-z0-9_]*) __sa_key= ;; *) __sa_key=__sa_def_\${__sa_kind}_$__sa_name ;; esac
    [ -z "$__sa_body" ] || "$__sa_visit"
    __sa_record=$__sa_piece
  done
}`
}

/**
 * Defines `__SA_definitions BEFORE AFTER`, for `$(...)`, which prints the commands that turn one listing into the
 * other. bash 3.2 prints some here-documents in a form that does not parse, and these must not spoil the rest.
 */
export function emitDefinitions(d: Dialect): string {
  return sh`
${parses(d)}
${eachRecord(d)}
__SA_index() { [ -z "$__sa_key" ] || eval "$__sa_key=\$__sa_record"; }
__SA_remove() {
  [ -z "$__sa_key" ] || eval "[ -n \"\$$__sa_key\" ]" || return 0
  case $__sa_after in *"$__sa_separator$__sa_head$__sa_newline"*) return ;; esac
  __SA_quote "$__sa_name"
  case $__sa_kind in
    ${d.definitions.remove}
  esac
}
__SA_make() {
  if [ -n "$__sa_key" ]; then
    eval "__sa_old=\$$__sa_key $__sa_key="
    [ "$__sa_old" != "$__sa_record" ] || return 0
  else
    case $__sa_before in *"$__sa_separator$__sa_record$__sa_separator"*) return ;; esac
  fi
  case $__sa_kind$__sa_body in
    function*'<<'*) __SA_parses "$__sa_body" || {
      ${warn(d, '"function $__sa_name is left out: this shell prints it in a form that it cannot read back"')}
      return
    } ;;
  esac
  __SA_quote "$__sa_name"
  case $__sa_kind in
    ${d.definitions.make}
  esac
}
__SA_definitions() {
  ${d.bytewise}
  set -o noglob
  __sa_before=$1 __sa_after=$2 __sa_separator=$(${d.builtin} printf '\036') __sa_newline='
'
  [ -z "$1" ] || __SA_records __SA_index "$1"
  __SA_records __SA_make "$2"
  [ -z "$1" ] || __SA_records __SA_remove "$1"
}`
}
