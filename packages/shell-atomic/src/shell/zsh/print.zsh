# Runs none of the text, and needs no subshell.
__SA_parses() {
  eval 'functions[__SA_probe]=$1' && builtin unfunction __SA_probe
} >/dev/null 2>&1

# Prints the code that gives these functions their present text, or removes them. An autoload stub is printed as a
# function that loads itself. A TRAP... function is a trap, not a definition.
__SA_print_functions() {
  for __sa_name; do
    case $__sa_name in (__SA_* | exit | TRAP[A-Z]*) continue ;; esac
    if (( ! ${+functions[$__sa_name]} )); then
      builtin print -r -- "\\builtin unset -f -- ${(q)__sa_name}"
    elif __SA_is_readable $__sa_name "${functions[$__sa_name]}"; then
      builtin functions -- $__sa_name
    fi
  done
}

# zsh loads FILE.zwc in place of FILE if it is of its own version and no older, and is spared the parsing. If FILE may
# have readers, $2 names a temp file by way of which that appears whole.
__SA_compile() {
  builtin zcompile -UR "${2-$1}.zwc" "$1" && __SA_files chmod 600 "${2-$1}.zwc" || return 1
  (( $# == 1 )) || __SA_files ln "$2.zwc" "$1.zwc"
}
