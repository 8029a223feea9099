__SA_plainly eval "$__SA_steps"$'\n''eval "${__sa_defined-}"' 2>/dev/null
