import { expect } from 'vitest'
import { eachShell, ok, start } from './shells.js'

eachShell(({ test, sweep, terminal, shell }) => {
  const hasFunctions = shell !== 'sh'

  test("init's functions, aliases and options last; by default a command's do not", async () => {
    const { out, checkpoint } = await terminal({
      profile: 'f() { echo f; }; alias a="echo a"; set -o noglob',
    })
    await out('new_f() { :; }; alias new_a=true; unalias a; unset -f f; set +o noglob')
    await checkpoint()
    expect(await out('a /us*; command -v new_f || command -v new_a || echo none')).toBe('a /us*\nnone\n')
    if (hasFunctions) expect(await out('f')).toBe('f\n')
  })

  sweep('with the option, aliases are made, changed and removed for good', async () => {
    const { out, dir, checkpoint } = await terminal({
      profile: 'alias old=true kept="echo 1"',
      definitions: true,
    })
    await out(`alias new='echo "it'\\''s\nold=x"' kept='echo 2'`)
    await ok(start(`${dir}/run`, ['--', 'unalias old']))
    const check = 'new; kept; command -v old || echo gone'
    expect(await out(check)).toBe("it's\nold=x\n2\ngone\n")
    await checkpoint()
    await checkpoint()
    expect(await out(check)).toBe("it's\nold=x\n2\ngone\n")
  })

  if (!hasFunctions) return

  test('with the option, functions are too', async () => {
    const { out, checkpoint } = await terminal({
      profile: 'old() { :; }; kept() { echo 1; }',
      definitions: true,
    })
    await out(
      "unset -f old; kept() { cat <<'END'\n$2 \x1e\nEND\n}; my-fn() { echo mine; }; alias echo='echo aliased'",
    )
    const check = 'kept; my-fn; command -v old || echo gone'
    expect(await out(check)).toBe('$2 \x1e\nmine\naliased gone\n')
    await checkpoint()
    expect(await out(check)).toBe('$2 \x1e\nmine\naliased gone\n')
  })

  test("a profile's cd function and traps set by its functions do not get in the way", async () => {
    const profile =
      'cd() { echo noisy; builtin cd "$@"; }; chpwd() { echo noisy; }; guard() { trap "echo bye" EXIT; }'
    const { out } = await terminal({ profile })
    expect(await out('guard; export A=1; exit 0', { cwd: '/usr' })).toBe('bye\n')
    expect(await out('echo $A')).toBe('1\n')
  })
})
