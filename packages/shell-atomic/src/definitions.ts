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

/** Defines `__SA_parses TEXT`, which runs none of it. */
export function parses(d: Dialect): string {
  return sh`
__SA_parses() (
  ${d.name === 'bash' ? 'builtin shopt -s extglob' : ''}
  eval "set -n; __SA_probe() { :
$1
}"
) >/dev/null 2>&1`
}

/** Calls $1 for each record of the listing in $2. A body may hold the separator, so untagged pieces are rejoined. */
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
__SA_remove() {
  case $__sa_after in *"$__sa_separator$__sa_head$__sa_newline"*) return ;; esac
  __SA_quote "$__sa_name"
  case $__sa_kind in
    ${d.definitions.remove}
  esac
}
__SA_make() {
  case $__sa_before in *"$__sa_separator$__sa_record$__sa_separator"*) return ;; esac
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
  set -f
  __sa_before=$1 __sa_after=$2 __sa_separator=$(${d.builtin} printf '\036') __sa_newline='
'
  [ -z "$1" ] || __SA_records __SA_remove "$1"
  __SA_records __SA_make "$2"
}`
}
