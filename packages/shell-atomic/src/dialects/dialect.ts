import type { Shell } from '../options.js'
import { sh } from '../sh.js'

/** All that differs between shells. Every member but `name` is shell text. */
export interface Dialect {
  name: Shell
  /** Runs the builtin that follows, even if a function or alias has its name. */
  builtin: string
  /** Replaces the process with the program that follows; without the user's environment, where the shell can. */
  exec: string
  /** A condition: the running shell speaks this dialect. */
  isRunning: string
  /** First in a function: default options until it returns, where the shell can scope them. */
  scoped: string
  /** Default options, whatever the user had set. */
  neutral: string
  /** What is parsed after this line meets no alias. In sh, that takes removing them. */
  muteAliases: string
  /** Makes patterns match bytes, which is faster and cannot fail on broken UTF-8. Not for the shell that runs a command. */
  bytewise: string

  variables: {
    /** Defines `__SA_quote VALUE`, which sets `__sa_quoted`. */
    quote: string
    /** Does the same for the value of the variable that `__sa_name` names. */
    quoteNamed: string
    /** Defines `__SA_look`, which sets `__sa_now` to a string that differs whenever the exports do. */
    look: string
    /**
     * Calls `__SA_changed` or `__SA_gone` with each name that differs between the latest look and the one in
     * `__sa_was`. If that is empty, every export has changed. It may set the positional parameters.
     */
    compare: string
    /** Inside double quotes: what precedes a stored `export` or `unset` of `__sa_name`, so that a readonly one is passed over. */
    ifWritable: string
    /** Inside double quotes: a command that exports many `NAME=value` words, and goes on past a readonly one. */
    batch?: string
    /** After a look: spares our tools a huge environment and the loading of a locale, where `exec` cannot. */
    unexport: string
  }

  definitions: {
    /** Prints `record(kind, name)`, then the shell's own listing, for each function and alias. */
    list: string
    /** `case` branches on `__sa_kind` that print the command to make `__sa_name` from `__sa_body`. */
    make: string
    /** `case` branches on `__sa_kind` that print the command to remove `__sa_quoted`. */
    remove: string
    /** The body of `__SA_define TEXT`: evaluates definitions as a snapshot would, and leaves options alone. */
    define: string
  }

  snapshot: {
    /** Prints the commands that restore the safe options and turn aliases back on. */
    options: string
    /** Prints the lines that precede the functions. */
    opening: string
  }
}

/** `variables.quoteNamed`, in terms that every shell has. */
export const quoteNamed = sh`eval "__SA_quote \"\$$__sa_name\""`

/** Starts each record of a listing, after a byte 0x1e. */
export const recordTag = 'shell-atomic:'

/** A printf format, taking a kind and a name, that starts a record. */
export const record = `'\\036${recordTag}%s %s\\n'`
