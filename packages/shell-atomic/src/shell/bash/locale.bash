# In a UTF-8 locale bash decodes every string that it touches, which is most of what bash 3.2 spends on our code. That
# needs only bytes, so it runs with a plain, unexported LC_CTYPE=C where the user has no variable of that name.
# `export -n` clears an export attribute that has no value yet, and merely fails on a readonly variable.
__SA_borrow_locale() {
  case ${LC_CTYPE+set}:${LANG-} in :*[Ff]-8 | :*[Ff]8) builtin export -n LC_CTYPE=C 2>/dev/null && __SA_borrowed=1 ;; esac
}
__SA_borrow_locale
