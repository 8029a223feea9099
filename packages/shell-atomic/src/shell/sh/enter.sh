\set +aefuvxC
\command unalias -a
