# Runs the steps outside any function, where `declare` would make variables local. Functions need extglob to be on
# while they are parsed.
builtin shopt -u expand_aliases
eval "$__SA_steps" 2>/dev/null
if [[ ${__sa_defined-} ]]; then
  builtin shopt -q extglob && __sa_found=-s || __sa_found=-u
  builtin shopt -s extglob
  eval "$__sa_defined" 2>/dev/null
  builtin shopt "$__sa_found" extglob
fi
builtin shopt -s expand_aliases
