"""A worker whose jobs do what a test says, for faults that a healthy worker never has."""
import json
import shlex
from pathlib import Path

from harness import BUILD, until

RESULT = {"status": "ok", "metrics": {"launch_and_wait": {"value": 1e-6, "unit": "s", "better": "lower"}}}
ANSWER = "echo " + shlex.quote(json.dumps({"type": "result", "result": RESULT}))
HANG = "exec sleep 600"
LAUNCH = {"benchmark": "launch", "params": {"effort": "quick"}}


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class ScriptedWorker:
    """Each job runs the shell text given to does(); every other request goes to the real worker."""

    def __init__(self, directory):
        self.script, self.pid_file, self.gate = (directory / name for name in ("job.sh", "job.pid", "gate"))
        program = directory / "scripted-worker"
        program.write_text(f"""#!/bin/sh
while read -r line; do
    case $line in
    '{{"op":"run"'*) echo $$ >{self.pid_file}; . {self.script} ;;
    *) printf '%s\\n' "$line" | {BUILD}/nodemark-worker ;;
    esac
done
""")
        program.chmod(0o755)
        self.settings = {"worker.program": program, "gpu.backends": ""}
        self.does(ANSWER)

    def does(self, script):
        self.pid_file.unlink(missing_ok=True)
        self.script.write_text(script + "\n")

    def waits(self):
        """Jobs answer only after proceed()."""
        self.gate.unlink(missing_ok=True)
        self.does(f"until [ -e {self.gate} ]; do sleep 0.02; done; {ANSWER}")

    def proceed(self):
        self.gate.touch()

    def pid(self):
        """Waits until a job has started."""
        return int(until(lambda: self.pid_file.exists() and self.pid_file.read_text().strip(), what="a job"))
