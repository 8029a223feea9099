import { expect } from 'vitest'
import { eachShell, ok, start } from './shells.js'

eachShell(({ test, terminal, shell }) => {
  const hasFunctions = shell !== 'sh'

  test("init's functions, aliases and options last; by default a command's do not", async () => {
    const { out } = await terminal({ profile: 'f() { echo f; }; alias a="echo a"; set -o noglob' })
    await out('g() { :; }; alias b=true; unalias a; unset -f f; set +o noglob')
    for (let i = 0; i < 17; i++) await out(`export N=${i}`)
    expect(await out('a /us*; command -v g || command -v b || echo none')).toBe('a /us*\nnone\n')
    if (hasFunctions) expect(await out('f')).toBe('f\n')
  })

  test('with the option, aliases are made, changed and removed for good', async () => {
    const { out, dir } = await terminal({ profile: 'alias old=true kept="echo 1"', definitions: true })
    await out(`alias new='echo "it'\\''s\nold=x"' kept='echo 2'`)
    await ok(start(`${dir}/run`, ['--', 'unalias old']))
    const check = 'new; kept; command -v old || echo gone'
    expect(await out(check)).toBe("it's\nold=x\n2\ngone\n")
    for (let i = 0; i < 32; i++) await out(`export N=${i}`)
    expect(await out(check)).toBe("it's\nold=x\n2\ngone\n")
  })

  if (!hasFunctions) return

  test('with the option, functions are too, and concurrent ones all stay', async () => {
    const { out, run } = await terminal({ profile: 'old() { :; }; kept() { echo 1; }', definitions: true })
    const slow = run('slow() { echo slow; }; echo ready; read -r go', {}, { input: null })
    await slow.printed('ready')
    await out(
      "unset -f old; kept() { cat <<'END'\n$2 \x1e\nEND\n}; my-fn() { echo mine; }; alias echo='echo aliased'",
    )
    slow.child.stdin.end('\n')
    await ok(slow)
    const check = 'slow; kept; my-fn; command -v old || echo gone'
    expect(await out(check)).toBe('slow\n$2 \x1e\nmine\naliased gone\n')
    for (let i = 0; i < 16; i++) await out(`export N=${i}`)
    expect(await out(check)).toBe('slow\n$2 \x1e\nmine\naliased gone\n')
  })

  test("a profile's cd function and traps set by its functions do not get in the way", async () => {
    const profile =
      'cd() { echo noisy; builtin cd "$@"; }; chpwd() { echo noisy; }; guard() { trap "echo bye" EXIT; }'
    const { out } = await terminal({ profile })
    expect(await out('guard; export A=1; exit 0', { cwd: '/usr' })).toBe('bye\n')
    expect(await out('echo $A')).toBe('1\n')
  })
})
