# zsh's `cd -` ignores OLDPWD, so it has to have been there. The base is not loaded yet, so no hook of the user's runs.
() {
  local __sa_place=$PWD
  [[ -z $__SA_oldpwd ]] || ! builtin cd -q "$__SA_oldpwd" 2>/dev/null || builtin cd -q "$__sa_place"
}
