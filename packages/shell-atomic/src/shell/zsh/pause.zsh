# Notes the options of the shell that is to be saved, and makes it safe for our code.
__sa_options="${(kj: :)options[(R)on]}"
\builtin emulate -R zsh
\builtin unsetopt aliases allexport errexit errreturn verbose xtrace
\builtin setopt unset nullglob
