"""Run a study of examples/local-model against a model that is served for as long as it takes.

python -m scripts.demo_llm [STUDY.toml [RUN_FOLDER]]
"""

import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.local_model import serving

ADDRESS_IN_STUDY = "http://127.0.0.1:8080/v1"


def main(study: str = "examples/local-model/tickets.toml", out: str = "runs/demo-llm") -> int:
    text = Path(study).read_text(encoding="utf-8")
    folder = f"folder = {json.dumps(str(Path(study).resolve().parent), ensure_ascii=False)}\n"
    with serving() as base_url, tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / Path(study).name
        copy.write_text(folder + text.replace(ADDRESS_IN_STUDY, base_url), encoding="utf-8")
        run = subprocess.Popen([sys.executable, "-m", "plasticity", "run", copy, "--out", out])
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run gets Ctrl-C, and ends in good order
        signal.signal(signal.SIGTERM, lambda *_: run.terminate())
        return run.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
