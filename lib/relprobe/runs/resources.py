"""Where the book's sources are: inside an installed wheel, or in the checkout."""

from pathlib import Path


def root() -> Path:
    """The folder that holds notebooks/, book/, params/, _config.yml and _toc.yml."""
    package = Path(__file__).resolve().parents[1]
    shipped = package / "_book"
    return shipped if shipped.is_dir() else package.parents[1]
