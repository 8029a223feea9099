# The shell itself keeps the descriptor that these redirections displace, and puts it back before a trap runs.
# eval counts lines from the present one, so that is set while its argument is expanded.
if \__SA_guarded; then
  { \__SA_resume && \:; \eval "${__SA_command:(LINENO = 1) - 1}"; } 9>&1 >&9 9>&-
else
  \__SA_resume && \:; \eval "${__SA_command:(LINENO = 1) - 1}"
fi
{ \__SA_note "$?"; \set +vx; \builtin trap - DEBUG ERR RETURN; } 2>/dev/null
\__SA_end && \:
\builtin exit
