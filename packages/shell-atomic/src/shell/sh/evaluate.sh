# The shell itself keeps the descriptor that these redirections displace, and puts it back before a trap runs.
if \__SA_guarded; then
  { \__SA_resume && \:; \eval "$__SA_command"; } 9>&1 >&9 9>&-
elif [ "${__SA_channel-}" = 7 ]; then
  { \__SA_resume && \:; \eval "$__SA_command"; } 7>&-
else
  \__SA_resume && \:; \eval "$__SA_command"
fi
{ \__SA_note "$?"; \set +vx; } 2>/dev/null
\__SA_end && \:
\command exit
