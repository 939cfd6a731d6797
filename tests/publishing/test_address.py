import subprocess
from importlib import metadata
from types import SimpleNamespace
from unittest.mock import Mock

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

import build_site
import link
from relprobe import paths
from relprobe.runs import chapters

URL = "https://github.com/some-one/my.book"


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize(
    "remote",
    [
        f"{URL}/",
        f"{URL}.git",
        "git@github.com:some-one/my.book.git",
        "ssh://git@ssh.github.com:443/some-one/my.book.git",
        "https://user:p@ss@GitHub.com/some-one/my.book.git\n",
    ],
)
def test_each_spelling_of_a_remote_gives_one_address(remote):
    assert link.public(remote) == URL


@pytest.mark.parametrize(
    "remote",
    [
        "origin",
        "/srv/git/github.com/a/b",
        "file:///srv/a/b.git",
        "https://token@gitlab.example.org/a/b.git",
        "https://github.com.example.org/a/b",
        "https://example.org/x@github.com/a/b",
        "https://github.com/a/b?token=secret",
        'https://github.com/a/b"; import os',
    ],
)
def test_anything_else_is_no_address(remote):
    assert link.public(remote) == ""


def test_the_address_follows_the_remote_and_holds_no_token(root):
    git(root, "init")
    git(root, "remote", "add", "origin", "https://me:secret@github.com/some-one/my.book.git")
    link.main()
    texts = [path.read_text() for path in (root / "_config.yml", *root.glob("notebooks/*"))]
    assert all(URL in text and "secret" not in text for text in texts)

    git(root, "remote", "set-url", "origin", str(root.parent))
    link.main()
    assert not any("github.com" in path.read_text() for path in root.glob("notebooks/*"))


def test_a_repository_around_the_folder_is_someone_elses(root):
    git(root.parent, "init")
    git(root.parent, "remote", "add", "origin", URL)
    assert link.of_checkout(root) == ""


def test_every_chapter_installs_first():
    for chapter in chapters.listed():
        cell = nbformat.read(paths.root() / chapter, 4).cells[1]
        assert "install" in cell.metadata.tags, chapter


@pytest.fixture
def install(install_cell, monkeypatch):
    """Run the cell where only some packages are installed, and give what it asks of pip."""

    def run(url, **versions):
        def installed(name):
            return [SimpleNamespace(version=versions[name])] if name in versions else []

        monkeypatch.setattr(metadata, "distributions", installed)
        link.write_install_cell(SimpleNamespace(cells=[install_cell]), url)
        shell = Mock()
        names = {"get_ipython": lambda: shell}
        exec(TransformerManager().transform_cell(install_cell.source), names)
        return [call.args[1].format(**names) for call in shell.run_line_magic.call_args_list]

    return run


def test_the_install_cell(install):
    assert install(URL, relprobe="0.1") == install("", relprobe="0.1") == []
    assert install(URL, torch="2.9+cu1") == [f'install --quiet "{URL}" torch==2.9+cu1']
    assert install(URL) == [f'install --quiet "{URL}" ']
    with pytest.raises(RuntimeError, match="make lab"):
        install("")


def test_the_site_and_its_notebooks_point_at_the_wheel_published_with_them(root, tmp_path):
    wheel = tmp_path / "relprobe-1-py3-none-any.whl"
    wheel.write_text("a wheel")
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    build_site.build(root, URL, wheel)
    assert all(path.read_bytes() == content for path, content in before.items())
    site, launch = root / "_build/site", root / "_build/launch"
    assert (launch / wheel.name).read_text() == "a wheel"
    page = (site / "notebooks/02_two.html").read_text()
    assert "google.com/github/some-one/my.book/blob/launch/notebooks/02_two.ipynb" in page
    assert 'href="../_sources/notebooks/02_two.ipynb" download' in page and "SOURCE" not in page
    source = f'SOURCE = "https://raw.githubusercontent.com/some-one/my.book/launch/{wheel.name}"'
    for top in launch, site / "_sources":
        assert source in nbformat.read(top / "notebooks/02_two.ipynb", 4).cells[1].source
