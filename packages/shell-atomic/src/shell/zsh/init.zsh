__SA_default_shell() { builtin whence -p zsh }
__SA_default_options() { __SA_replace "$__sa_shell" -fc 'print ${(k)options[(R)on]}' }
__sa_limits='c d f l n s t u v'

# zsh loads FILE.zwc in place of FILE if it is of its own version and no older, and is spared the parsing.
__SA_compile() { builtin zcompile -UR "$1" && __SA_run chmod 600 "$1.zwc" }
