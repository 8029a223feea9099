// The build imports C files as text.
declare module '*.c' {
  const text: string
  export default text
}
