"""Each short command, from start to exit, on a small and a large input.

    python tests/benchmarks/commands.py [PAPER ...]

`extract` is also timed on the first of any further papers, and on them all.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from relprobe import Training
from relprobe.contributions.corpus import corpus_named, fetch_folder
from relprobe.data import fetch


def jobs(folder, own):
    rows = fetch("wiki80/dev.txt").read_text().splitlines(keepends=True)
    gold = fetch_folder("ncg/test-data")
    papers = sorted((p.sentences for p, _ in corpus_named("ncg", lambda _: None).test), key=len)
    yield "--help", ["--help"]
    for chosen in rows[:10], rows * 100:
        (folder / "data.jsonl").write_text("".join(chosen))
        yield f"read, {len(chosen):,} sentences", ["read", folder / "data.jsonl"]
    for size in 10, len(rows):
        (folder / "data.jsonl").write_text("".join(rows[:size]))
        yield f"predict, {size:,} sentences", ["predict", "wiki80-minilm", folder / "data.jsonl"]
    for size in 100, 1000:
        repair = ["repair", "semeval2010", "--model", Training().encoder, "--out", folder / "run"]
        sizes = ["--set", f"data.limit={size}", "--sentences", str(size // 10)]
        yield f"repair, {size:,} sentences", [*repair, *sizes]
    yield "score, one topic", ["score", gold, gold, "--topic", "constituency_parsing"]
    yield f"score, {len(papers)} papers", ["score", gold, gold]
    for lines in papers[0], papers[-1]:
        (folder / "paper.txt").write_text("\n\n".join(lines))
        yield f"extract, {len(lines)} lines", ["extract", folder / "paper.txt"]
    for chosen in (own[:1], own) if own else ():
        yield f"extract, {len(chosen)} of the given papers", ["extract", *chosen]


with tempfile.TemporaryDirectory() as scratch:
    os.environ["RELPROBE_CACHE"] = str(Path(scratch, "cache"))
    for name, arguments in jobs(Path(scratch), sys.argv[1:]):
        began = time.perf_counter()
        command = [Path(sys.executable).with_name("relprobe"), *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        print(f"{name}: {time.perf_counter() - began:.2f} s")
