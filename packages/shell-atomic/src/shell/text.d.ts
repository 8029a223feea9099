// The build imports shell files as text: .sh, .bash and .zsh.
declare module '*sh' {
  const text: string
  export default text
}
