"""The audit's time and memory: from an empty cache, for a second model, and as the data grows.

    python tests/benchmarks/audit.py FIRST SECOND [SIZE ...]

FIRST and SECOND are models for Wiki80. Each size is a file of so many of its test sentences, all of
which are scored and changed. SECOND follows FIRST on the first size. Memory is the peak of the sum
over the command's processes.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from relprobe.data import fetch


def measure(data: Path, model: str, size: int) -> None:
    command = [Path(sys.executable).with_name("relprobe"), "audit", data, "--model", model]
    command += ["--train", fetch("wiki80/train_0.1.txt"), "--sentences", str(size)]
    command += ["--out", data.with_suffix("")]
    cache = {"RELPROBE_CACHE": str(data.with_suffix(".cache"))}
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=os.environ | cache, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    seconds = time.perf_counter() - began
    print(f"{model}, {size:,} sentences: {seconds:.0f} s, {peak / 1e9:.2f} GB", flush=True)


first, second, *sizes = sys.argv[1:]
rows = fetch("wiki80/dev.txt").read_text(encoding="utf-8").splitlines(keepends=True)
random.Random(0).shuffle(rows)
with tempfile.TemporaryDirectory() as scratch:
    for turn, size in enumerate(map(int, sizes or [1000, 100])):
        data = Path(scratch, f"{size}.jsonl")
        data.write_text("".join(rows[:size]), encoding="utf-8")
        for model in [first] if turn else [first, second]:
            measure(data, model, size)
