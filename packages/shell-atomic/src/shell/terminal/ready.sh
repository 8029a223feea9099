# The caller's last step before the command.
__SA_begin() {
  __SA_arm
  case $__sa_flags in *a*) set -a ;; esac
}

# A call's own directory and variables are in place before the first look, which is why they are not saved.
[ -z "$__sa_env" ] || eval "__SA_plainly __SA_apply_env $__sa_env"
__SA_mend
[ -z "$__SA_defines" ] || eval "$__sa_settings" 2>/dev/null
__SA_look
__sa_was=$__sa_now __sa_seen=$__sa_at
[ -z "$__sa_definitions" ] || [ -n "${__SA_unsaved-}" ] || __SA_remember
