__SA_default_shell() { builtin whence -p zsh }
__SA_default_options() { __SA_replace "$__sa_shell" -fc 'print ${(k)options[(R)on]}' }
__SA_forget_function() { : }
__sa_limits='c d f l n s t u v'
