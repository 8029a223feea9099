\set +aefuvxC
\builtin shopt -u expand_aliases failglob nocasematch nullglob
