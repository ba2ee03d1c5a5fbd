"""Every speed benchmark, or the named ones: `python -m benchmarks [NAME ...]`."""

import subprocess
import sys

NAMES = (
    *("harness", "scale", "commands", "sandbox", "containers", "gateway", "hex"),
    *("moves", "nethack", "fit", "diagnosis", "report", "data"),
)

for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
