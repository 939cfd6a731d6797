"""Each chapter, from an empty cache, on a small and a large input.

    python tests/benchmarks/chapters.py [SIZE ...]

Chapters 1 to 6 get so many sentences of each split of SemEval-2010, and attack and test a quarter
as many. MiniLM learns for one epoch. Chapter 7 gives the shipped system a test paper for every 100.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from relprobe.contributions.corpus import fetch_folder


def timed(size, folder):
    for split in "training-data", "trial-data", "test-data":
        whole = fetch_folder(f"ncg/{split}")
        for file in sorted(whole.glob("*/*/sentences.txt"))[: size // 100]:
            shutil.copytree(file.parent, folder / split / file.parent.relative_to(whole))
    changes = {
        "data": f"{{source: semeval2010, limit: {size}}}",
        "training": "{epochs: 1}",
        "attack": f"{{sentences: {size // 4}, paper_sentences: {size // 20}}}",
        "salience.compared": size // 40,
        "repair": f"{{methods: [names+distractors], sentences: {size // 8}}}",
        "repair.validation_sentences": size // 8,
        "pipeline": f"{{source: {folder}, pretrained: true}}",
    }
    command = [Path(sys.executable).with_name("relprobe"), "run", "semeval2010"]
    command += [f"--set={key}={value}" for key, value in changes.items()]
    cache = {"RELPROBE_CACHE": str(folder / "cache")}
    done = subprocess.run(
        [*command, "--out", folder / "run"], env=os.environ | cache, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return [line for line in done.stderr.splitlines() if " took " in line]


for size in map(int, sys.argv[1:] or [200, 2000]):
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{size:,} sentences", *timed(size, Path(scratch)), sep="\n  ", flush=True)
