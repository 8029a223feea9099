__SA_default_shell() { command printf /bin/sh; }
__SA_default_options() { :; }
__sa_limits='c d f l n s t v'
