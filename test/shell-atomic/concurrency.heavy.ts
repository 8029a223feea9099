// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { terminalScripts } from '@x/shell-atomic'
import fc from 'fast-check'
import { expect } from 'vitest'
import { until } from '../support/actor.js'
import { scratch } from '../support/scratch.js'
import { contents, eachShell, ok } from './shells.js'

const upTo = (length) => Array.from({ length }, (_, index) => index)

const tempOf = (state) => `${state}/${readdirSync(state).find((name) => name.startsWith('tmp.'))}`

/** Stops a command until `release`. */
const pause = 'echo ready; read -r go'
async function paused(run, command) {
  const running = run(`${command}; ${pause}`, {}, { input: null })
  await running.printed('ready')
  return () => {
    running.child.stdin.end('\n')
    return running
  }
}

eachShell(({ test, terminal, sh, shell, path }) => {
  /** The usual wrapper, done right: it cannot tear, but it writes back all that it began with. */
  function snapshotWrap(dump = 'export -p') {
    const file = `${scratch()}/snapshot`
    writeFileSync(file, '')
    const save = `temp=$(mktemp ${file}.XXXXXX) && { ${dump}; } >"$temp" && mv "$temp" ${file}`
    return (command) => `. ${file}\n${command}\n${save}`
  }

  function wholeSnapshot() {
    const wrap = snapshotWrap()
    return (command, _call = {}, host = {}) => sh(wrap(command), host)
  }

  async function overlap(run) {
    await ok(run('export OLD=1'))
    const release = await paused(run, 'export SLOW=1 BOTH=slow')
    await ok(run('export QUICK=1 BOTH=quick; unset OLD'))
    await ok(release())
    return ok(run('echo $SLOW ${QUICK-lost} ${OLD-unset} $BOTH'))
  }

  test('overlapping commands keep each other’s changes, and the last to start wins a variable', async () => {
    expect(await overlap((await terminal()).run)).toBe('1 1 unset quick\n')
  })

  test('control: a whole snapshot loses them', async () => {
    expect(await overlap(wholeSnapshot())).toBe('1 lost 1 slow\n')
  })

  /** 8 workers make 15 exports each, while commands that change a pair of variables are killed at random. */
  async function storm(run) {
    const delays = fc.sample(fc.nat(25), { seed: 7, numRuns: 997 })
    const seen = { killed: 0, halves: [] }
    let working = true
    const check = '[ "${LEFT-}" = "${RIGHT-}" ] || echo half'
    const killer = async () => {
      for (let round = 0; working; round++) {
        const victim = run(`${check}; export LEFT=${round}$(printf %09000d 0); export RIGHT=$LEFT`)
        const timer = setTimeout(() => victim.kill(), delays[round % delays.length])
        const { signal, stdout } = await victim
        clearTimeout(timer)
        if (signal) seen.killed++
        if (stdout) seen.halves.push(round)
      }
    }
    const worker = async (id) => {
      for (const round of upTo(15)) {
        if (await ok(run(`${check}; export W_${id}_${round}=1`))) seen.halves.push(id)
      }
    }
    const killers = [killer(), killer()]
    await Promise.all(upTo(8).map(worker)).finally(() => {
      working = false
    })
    await Promise.all(killers)
    const kept = (await ok(run('env'))).match(/^W_\d+_\d+=1$/gm) ?? []
    return { ...seen, lost: 120 - kept.length }
  }

  test('8 workers x 15 exports lose none while other commands are killed', async () => {
    const { run, out, state } = await terminal()
    const { lost, halves, killed } = await storm(run)
    expect({ lost, halves }).toEqual({ lost: 0, halves: [] })
    expect(killed).toBeGreaterThan(0)

    do await out('export N=x$N')
    while (readdirSync(`${state}/log`).length % 16 !== 0)
    const left = Object.entries(contents(state)).filter(
      ([name, text]) => /^tmp/.test(name) || (/^log/.test(name) && text),
    )
    expect(left).toEqual([])
  })

  test('control: a whole snapshot loses some of the 120', async () => {
    expect((await storm(wholeSnapshot())).lost).toBeGreaterThan(0)
  })

  async function keptBySubshells(wrap) {
    const jobs = upTo(24).map((id) => `(${wrap(`export W_${id}=1`)}) &`)
    await ok(sh(`${jobs.join('\n')}\nwait`))
    return (await ok(sh(wrap('env')))).match(/^W_/gm).length
  }

  test('writers that are & subshells of one shell lose nothing', async () => {
    expect(await keptBySubshells((await terminal()).scripts.wrap)).toBe(24)
  })

  test('control: with a whole snapshot they do', async () => {
    expect(await keptBySubshells(snapshotWrap())).toBeLessThan(24)
  })

  async function outlast(meanwhile = (_state) => {}) {
    const { run, out, state } = await terminal()
    const release = await paused(run, 'export SLOW=1 N=slow')
    for (const round of upTo(33)) await out(`export N=${round} QUICK=${round}`)
    meanwhile(state)
    await ok(release())
    return out('echo $SLOW $N $QUICK')
  }

  test('a command that outlasts two checkpoints still lands after them', async () => {
    expect(await outlast()).toBe('1 32 32\n')
  })

  test('control: it is lost if a superseded delta is unlinked', async () => {
    expect(await outlast((state) => rmSync(`${state}/log/1`))).toBe('32 32\n')
  })

  test('what killed writers and a killed compaction left is passed over, then cleared', async () => {
    const { out, state } = await terminal()
    const temp = tempOf(state)
    writeFileSync(`${temp}/1.1`, 'half a step')
    const first = readFileSync(`${state}/checkpoints/0`)
    await out('export A=1')
    const delta = readFileSync(`${state}/log/1`)
    for (const round of upTo(15)) await out(`export N=${round}`)
    writeFileSync(`${state}/checkpoints/0`, first)
    writeFileSync(`${state}/log/1`, delta)
    for (const round of upTo(16)) await out(`export M=${round}`)
    expect(await out('echo $A $N $M')).toBe('1 14 15\n')
    expect(readdirSync(temp)).toEqual([])
    expect(readdirSync(`${state}/checkpoints`)).toEqual(['32'])
    expect(readFileSync(`${state}/log/1`, 'utf8')).toBe('')
  })

  async function overtake(beforehand = (_state) => {}) {
    const { run, out, state } = await terminal({ profile: 'export N=first' })
    const first = readFileSync(`${state}/checkpoints/0`)
    for (const round of upTo(16)) await out(`export N=${round}`)
    writeFileSync(`${state}/checkpoints/0`, first)
    // A pipe in the place of delta 1 holds the reader at each attempt, and then reads as a tombstone.
    await ok(sh('mv checkpoints/16 aside && rm log/1 && mkfifo log/1', { cwd: state }))
    beforehand(state)
    let done = false
    const reader = run('echo $N').finally(() => (done = true))
    const letThrough = () => {
      try {
        closeSync(openSync(`${state}/log/1`, constants.O_WRONLY | constants.O_NONBLOCK))
        return true
      } catch {
        return done
      }
    }
    await until(letThrough)
    renameSync(`${state}/aside`, `${state}/checkpoints/16`)
    await until(() => letThrough() && done)
    return reader
  }

  test('a restore that a checkpoint overtakes starts over', async () => {
    expect(await ok(overtake())).toBe('15\n')
  })

  test('control: a restore with one attempt fails', async () => {
    const tryOnce = (state) => {
      const file = `${state}/code-3/runtime`
      rmSync(`${file}.zwc`, { force: true })
      writeFileSync(file, readFileSync(file, 'utf8').replaceAll('!= 200', '!= 2'))
    }
    expect(await overtake(tryOnce)).toMatchObject({ status: 126, stdout: '' })
  })

  async function outlive(meanwhile = (_oldTemp) => {}) {
    const { run, out, scripts, state } = await terminal()
    const release = await paused(run, 'export STALE=1')
    const oldTemp = tempOf(state)
    await ok(sh(scripts.dispose()))
    await ok(sh(scripts.init()))
    meanwhile(oldTemp)
    return { ...(await release()), seen: await out('echo ${STALE-unset}') }
  }

  test('a command that outlives its terminal does not write to the next one', async () => {
    expect(await outlive()).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/not saved/),
      seen: 'unset\n',
    })
  })

  test('control: it does if the temp directory keeps its name', async () => {
    expect(await outlive((oldTemp) => mkdirSync(oldTemp))).toMatchObject({ status: 0, seen: '1\n' })
  })

  /** Three inits that have all found no terminal are let go in turn. Each then exports a variable. */
  async function initAtOnce(dir, rewrite = (script) => script) {
    const scripts = terminalScripts({ shell, dir, executable: path })
    const held = scripts.init().replace('\n__SA_describe\n', '$&echo ready; read -r go\n')
    const inits = upTo(3).map((id) => sh(rewrite(held) + scripts.wrap(`export W_${id}=1`), { input: null }))
    await Promise.all(inits.map((init) => init.printed('ready')))
    for (const init of inits) {
      init.child.stdin.end('\n')
      await ok(init)
    }
    return (await ok(sh(scripts.wrap('env')))).match(/^W_/gm).length
  }

  test('inits at once agree on one terminal, and clear what a killed one left', async () => {
    const dir = scratch()
    mkdirSync(`${dir}/.shell-atomic-work.0123456789/.shell-atomic`, { recursive: true })
    expect(await initAtOnce(dir)).toBe(3)
    expect(readdirSync(dir).sort()).toEqual(['.shell-atomic', 'run'])
  })

  test('control: an init that replaces what stands loses the commands before it', async () => {
    const replacing = (text) =>
      text.replace(
        '__SA_run mv "$__sa_new"',
        '__SA_run rm -rf "$__SA_dir"/run "$__SA_dir"/.shell-atomic && $&',
      )
    expect(await initAtOnce(scratch(), replacing)).toBe(1)
  })

  async function editLists(run) {
    await ok(run('export PATH=/usr/bin:/old:/stale:/bin CONFIG_PATH=/etc/a'))
    const release = await paused(
      run,
      'export PATH=/a:/usr/bin:/stale:/bin:/z PYTHONPATH=/p CONFIG_PATH=/etc/slow',
    )
    await ok(run('export PATH=/b:/usr/bin:/old:/mid:/bin:/y PYTHONPATH=/q CONFIG_PATH=/etc/quick'))
    await ok(release())
    return ok(run('echo $PATH $PYTHONPATH $CONFIG_PATH'))
  }

  test('overlapping commands keep each other’s additions to a list, and removals from it', async () => {
    const { run, out, checkpoint } = await terminal()
    const merged = '/b:/a:/usr/bin:/mid:/bin:/z:/y /q:/p /etc/quick\n'
    expect(await editLists(run)).toBe(merged)
    await checkpoint()
    expect(await out('echo $PATH $PYTHONPATH $CONFIG_PATH')).toBe(merged)
  })

  test('control: with a whole snapshot the last list wins', async () => {
    expect(await editLists(wholeSnapshot())).toBe('/a:/usr/bin:/stale:/bin:/z /p /etc/slow\n')
  })

  if (shell === 'sh') return

  async function defineAtOnce(run) {
    await ok(run('old() { :; }; both() { echo first; }'))
    const release = await paused(run, 'slow() { echo slow; }; S=1')
    await ok(run('quick() { echo quick; }; both() { echo second; }; unset -f old; Q=2'))
    await ok(release())
    return (await run('slow; quick; both; echo $S$Q; command -v old')).stdout
  }

  test('overlapping commands keep each other’s functions and plain variables', async () => {
    expect(await defineAtOnce((await terminal({ definitions: true })).run)).toBe('slow\nquick\nsecond\n12\n')
  })

  test('control: a whole dump loses them', async () => {
    const wrap = snapshotWrap('typeset -f; echo "S=$S Q=$Q"')
    expect(await defineAtOnce((command, _call, host) => sh(wrap(command), host))).toBe(
      'slow\nfirst\n1\nold\n',
    )
  })
})
