__SA_print_definitions() {
  builtin print -r '\builtin unsetopt aliases rcquotes'
  __SA_print_functions ${(ok)functions}
  builtin alias -L
  builtin alias -sL
}

# Autoload stubs are of no use without fpath, which is seldom exported.
__SA_print_safe_options() {
  local -a __sa_on=(${=__sa_options}) __sa_safe=(
    autopushd bareglobqual bashrematch braceccl bsdecho caseglob casematch cbases cdablevars chasedots chaselinks clobber
    cshnullglob equals extendedglob glob globdots globstarshort globsubst ksharrays kshglob magicequalsubst markdirs
    multios nomatch nullglob numericglobsort octalzeroes pipefail pushdignoredups pushdminus pushdsilent pushdtohome
    rcexpandparam rcquotes rematchpcre shwordsplit
  )
  builtin print -r -- "fpath=(${(j: :)${(@qqqq)fpath}})"
  builtin print -r -- '\builtin setopt aliases' ${__sa_safe:*__sa_on}
  builtin print -r -- '\builtin unsetopt' ${__sa_safe:|__sa_on}
}
