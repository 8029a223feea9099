# Sets $__sa_now to a string that differs whenever the exports do. It is code that sets $__sa_list to their names, each
# between tabs, and the positional parameters to their values, each after a `=`.
__SA_look() {
  __sa_list=
  if [[ -k /dev/shm ]]; then __SA_with_file /dev/shm __SA_names; else __SA_with_file /tmp __SA_names; fi
  if [[ $__sa_list != "${__sa_names:-:}" ]]; then
    # Before version 5, compgen lists inherited names that are no identifiers. A range would follow the locale.
    local __sa_odd=0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ __sa_words
    __sa_words=$'\t[0-9]|[^\t'$__sa_odd]
    if [[ ! $__sa_list ]] || { ((BASH_VERSINFO < 5)) && [[ $__sa_list =~ $__sa_words ]]; }; then
      __sa_list=$(\builtin shopt -s extglob; \builtin compgen -e -P $'\t' -S $'\t' -X "@([0-9]*|*[!$__sa_odd]*)")
    fi
    case ${IFS-} in $' \t\n') __sa_array=($__sa_list) ;; *) eval "__sa_array=($__sa_list)" ;; esac
    __sa_names=$__sa_list
    builtin printf -v __sa_words ' "$%s"' "${__sa_array[@]}"
    eval "__SA_gather() { \\builtin printf -v __sa_now ' =%q'$__sa_words; }"
  fi
  __SA_gather
  __sa_now=__sa_list=\'$__sa_names\'\;set\ --$__sa_now
}

# Calls the function $2 with the name of a private file in the directory $1, if it can. A fork to catch what a builtin
# prints would cost more than all the rest of a command, and only fc both makes and removes a file without one: it hands
# the file to an editor, and deletes it unread when the editor fails. It needs a history, whose bounds some versions
# overrun if it is too short, and it does not quote TMPDIR.
__SA_with_file() {
  [[ $- != *i* && ! -o history ]] && local TMPDIR=$1 REPLY='' HISTIGNORE='' HISTSIZE=3 || return 1
  builtin trap '' XFSZ
  builtin history -s 1; builtin history -s 2; builtin history -s 3
  builtin fc -e "$2"
  builtin history -c
} 2>/dev/null

# Sets $__sa_list. Backslashes join the names into one line, since bash 3.2 reads anything else a byte at a time. The line is whole if
# it ends in `=`, which no name can hold.
__SA_names() {
  { builtin compgen -e -P $'\t' -S \\ && builtin echo $'\t='; } >|"$1" &&
    builtin read <"$1" && [[ $REPLY == *= ]] && __sa_list=${REPLY%=}
  return 1
}
