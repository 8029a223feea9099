\__SA_resume && \:
\eval "$__SA_command"
{ \__SA_note "$?"; \set +vx; } 2>/dev/null
\__SA_end && \:
\builtin exit
