# Notes the options and aliases of the shell that is to be saved, and makes it safe for our code.
__sa_options=
case $- in (*C*) __sa_options=noclobber ;; esac
case $- in (*f*) __sa_options="$__sa_options noglob" ;; esac
case $(\set +o) in (*'-o pipefail'*) __sa_options="$__sa_options pipefail" ;; esac
\set +aefuvxC
__sa_aliases=$(\__SA_list_aliases '')
\command unalias -a
