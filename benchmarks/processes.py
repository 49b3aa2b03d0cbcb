"""Measurement of a symglass command as a whole process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

WORKING_TREE = Path(__file__).resolve().parents[1]
# A child's peak memory includes that of its parent at the fork, so a small process starts the command.
LAUNCHER = """
import resource, subprocess, sys, time
start_time = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start_time, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(status)
"""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the command's largest process


def compile_bytecode(checkout):
    """Write the bytecode that pip writes on installation."""
    subprocess.run([sys.executable, "-m", "compileall", "-q", checkout / "symglass"], check=True)


def measure_command(command_line, directory, checkout=WORKING_TREE, **environment):
    """Run `symglass command_line` in `directory`, with the code in `checkout`."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "symglass", *command_line.split()]
    environment = os.environ | {"PYTHONPATH": str(checkout), **environment}
    process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"symglass {command_line} failed in {checkout}:\n{process.stderr}")
    return Measurement(*map(float, process.stdout.split()))
