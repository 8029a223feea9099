eval "$__SA_steps" 2>/dev/null
[ -z "${__sa_defined-}" ] || eval "$__sa_defined" 2>/dev/null
