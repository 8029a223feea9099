__SA_default_shell() { command printf /bin/sh; }
__SA_default_options() { :; }
__SA_forget_function() { command unset -f -- "$1"; }
__sa_limits='c d f l n s t v'
