"""A terminal driven from Python. Node only prints the first and the last script; each command is DIR/run."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# With the package installed, this is ["npx", "shell-atomic"].
SHELL_ATOMIC = ["node", str(Path(__file__).resolve().parents[2] / "packages/shell-atomic/bin/shell-atomic.js")]


class Terminal:
    def __enter__(self):
        self.dir = tempfile.mkdtemp(prefix="agent-")
        subprocess.run(["bash", "--login"], input=self._script("init", "--exclude", "*_API_KEY"), check=True)
        return self

    def __exit__(self, *_):
        subprocess.run(["bash"], input=self._script("dispose"), check=True)

    def _script(self, action, *flags):
        return subprocess.check_output([*SHELL_ATOMIC, action, "--dir", self.dir, *flags])

    def run(self, command, cwd=None, env=None):
        flags = ["--cwd", cwd] if cwd else []
        for name, value in (env or {}).items():
            flags += ["--env", f"{name}={value}"]
        return subprocess.run([f"{self.dir}/run", *flags, "--", command], stdout=subprocess.PIPE, text=True)


with Terminal() as terminal:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(terminal.run, [f"export WORKER_{number}=done" for number in range(8)]))
    print(terminal.run("env | grep -c ^WORKER_").stdout.strip(), "of 8 exports kept")

    print(terminal.run('echo "$NOTE in $PWD"', cwd="/usr", env={"NOTE": "once"}).stdout, end="")
    result = terminal.run('printf %s "${NOTE-unset}"; exit 3')
    print(f"{result.stdout}, exit {result.returncode}")
