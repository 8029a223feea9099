# Notes the options of the shell that is to be saved, and makes it safe for our code.
__sa_options="$SHELLOPTS ${BASHOPTS:-$(\builtin shopt -s)}"
__sa_options=${__sa_options//[$':\t\n']/ }
\set +aefuvxC
\builtin shopt -u expand_aliases failglob nocasematch nullglob
