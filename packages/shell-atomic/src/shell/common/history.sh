# An interactive shell that is fed a script takes it for typed input, and then adds it to the history file, which it
# trims. So such a shell keeps no history from here on. A person's own shell, which only evaluates us, goes on as before.
# Any shell may meet these lines.
case $- in (*i*)
  case $([ -t 0 ] || \echo __SA_fed; \eval '\builtin history; \echo "${history[$HISTCMD]}"' 2>/dev/null) in (*__SA_fed*)
    # Without a HISTFILE, bash would write to ~/.history. With /dev/null for one, zsh would replace that.
    if [ -n "${BASH_VERSINFO-}" ]; then
      \builtin printf -v HISTFILE /dev/null 2>/dev/null || \builtin history -c
    else
      (\unset HISTFILE) 2>/dev/null && \unset HISTFILE || SAVEHIST=0
    fi
  esac
esac
