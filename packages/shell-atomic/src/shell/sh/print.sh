# Runs none of the text.
__SA_parses() (
  eval "set -n; __SA_probe() { :
$1
}"
) >/dev/null 2>&1

__SA_compile() { :; }
