"""A terminal driven from Python. Node only sets it up and prints the last script; each command is DIR/run."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# With the package installed, this is ["npx", "shell-atomic"].
SHELL_ATOMIC = ["node", str(Path(__file__).resolve().parents[2] / "packages/shell-atomic/bin/shell-atomic.js")]


class Terminal:
    def __enter__(self):
        self.dir = tempfile.mkdtemp(prefix="agent-")
        first_use = ["run", "--dir", self.dir, "--interactive", "--exclude-secrets", "--", ":"]
        subprocess.run([*SHELL_ATOMIC, *first_use], check=True)
        return self

    def __exit__(self, *_):
        script = subprocess.check_output([*SHELL_ATOMIC, "dispose", "--dir", self.dir])
        subprocess.run(["bash"], input=script, check=True)

    def run(self, command, cwd=None, env=None):
        flags = ["--cwd", cwd] if cwd else []
        # Only names are arguments, so no value shows in the process list.
        for name in env or {}:
            flags += ["--env", name]
        # A background job would keep a pipe open, and the call with it. A file has no end to wait for.
        with tempfile.TemporaryFile("a+", errors="replace") as output:
            result = subprocess.run(
                [f"{self.dir}/run", *flags, "--", command],
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            output.seek(0)
            result.stdout = output.read()
        return result


with Terminal() as terminal:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(terminal.run, [f"export WORKER_{number}=done" for number in range(8)]))
    print(terminal.run("env | grep -c ^WORKER_").stdout.strip(), "of 8 exports kept")

    print(terminal.run('echo "$NOTE in $PWD"', cwd="/usr", env={"NOTE": "once"}).stdout, end="")
    result = terminal.run('printf %s "${NOTE-unset}"; exit 3')
    print(f"{result.stdout}, exit {result.returncode}")

    terminal.run("sleep 600 & JOB=$!")
    print(terminal.run("kill $JOB && echo the job outlived its command").stdout, end="")
