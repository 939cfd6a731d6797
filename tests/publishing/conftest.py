import shutil

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import link
from relprobe import paths

LANGUAGE = {"name": "python", "pygments_lexer": "ipython3"}


@pytest.fixture
def install_cell():
    text = link.INSTALL_CELL.read_text().strip()
    return new_code_cell(text, metadata={"tags": ["install", "remove-cell"]})


@pytest.fixture
def root(tmp_path, monkeypatch, install_cell):
    """A checkout with the real configuration and install cell, and two short chapters."""
    root, real = tmp_path / "checkout", paths.root()
    for name in "book/_static", "book/_ext":
        shutil.copytree(real / name, root / name)
    shutil.copy(real / "_config.yml", root)
    for name in "notebooks", "params":
        (root / name).mkdir()
    (root / "book/index.md").write_text("# Stand-in\n")
    (root / "book/results.json").write_text('{"old": 0.125}')
    listed = [{"file": "notebooks/01_one"}, {"file": "notebooks/02_two"}]
    toc = {"format": "jb-book", "root": "book/index", "parts": [{"chapters": listed}]}
    (root / "_toc.yml").write_text(yaml.safe_dump(toc))
    for entry in listed:
        cells = [
            new_markdown_cell("# Title\n\nA question?"),
            install_cell,
            new_code_cell("params = 'sample'", metadata={"tags": ["parameters"]}),
            new_code_cell("work()", metadata={"tags": ["headline"]}),
        ]
        notebook = new_notebook(cells=cells, metadata={"language_info": LANGUAGE})
        nbformat.write(notebook, root / f"{entry['file']}.ipynb")
    monkeypatch.setattr(paths, "root", lambda: root)
    return root
