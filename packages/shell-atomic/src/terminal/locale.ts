// In a UTF-8 locale bash decodes every string that it touches, which is most of what bash 3.2 spends on our code. That
// code needs only bytes, so it runs with a plain, unexported LC_CTYPE=C where the user has no variable of that name.
import type { Dialect } from '../dialects/index.js'
import { sh } from '../sh.js'

/** `export -n` clears an export attribute that has no value yet, and merely fails on a readonly variable. */
export function borrowLocale(d: Dialect): string {
  if (d.name !== 'bash') return ''
  return sh`case \${LC_CTYPE+set}:\${LANG-} in (:*[Ff]-8 | :*[Ff]8) \builtin export -n LC_CTYPE=C 2>/dev/null && __SA_borrowed=1 ;; esac`
}

/** Follows a look, which shows whether the terminal or the call has exported the name meanwhile. */
export function returnLocale(d: Dialect): string {
  if (d.name !== 'bash') return ''
  return sh`[[ ! \${__SA_borrowed-} || $__sa_names == *$'\tLC_CTYPE\t'* ]] || \builtin unset -v LC_CTYPE`
}
