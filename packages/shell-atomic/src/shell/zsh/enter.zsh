# Older versions lack the last option.
\set +aeuvx
\builtin unsetopt aliases warncreateglobal warnnestedvar 2>/dev/null
