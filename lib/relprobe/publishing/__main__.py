"""Point the book at the git remote and, given a finished run, take over its outputs."""

import argparse
import sys
from pathlib import Path

from relprobe.errors import RelprobeError
from relprobe.publishing import address
from relprobe.publishing.refresh import refresh
from relprobe.runs import resources


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m relprobe.publishing", description=__doc__)
    parser.add_argument("run", nargs="?", type=Path, help="a run folder with every chapter")
    run, root = parser.parse_args().run, resources.root()
    try:
        if run:
            print("Refreshed", ", ".join(refresh(run)))
        url = address.link(root)
    except (RelprobeError, OSError) as error:
        sys.exit(f"relprobe: {error}")
    print(f"The chapters open in Colab from {url}." if url else address.NO_REMOTE)


if __name__ == "__main__":
    main()
