"""Public folders that come as a commit's archive. Its bytes may change, so content is pinned."""

import hashlib
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from relprobe.data import limits
from relprobe.data.download import Pin, provided, retrieve
from relprobe.errors import RelprobeError
from relprobe.paths import cache_dir

ARCHIVES = {
    f"ncg/{part}": Pin(f"https://github.com/ncg-task/{part}/archive/{commit}.zip", sha256)
    for part, commit, sha256 in (
        (
            "training-data",
            "b328a4992af4059a97ecd0bb9f27ad1aee06014d",
            "e26908ba676c22d75e62de9d4ad014001142eef8a6118e34935854a49c8ab808",
        ),
        (
            "trial-data",
            "ddc0b1e0eb31e62e4bb83427294dfb72946fd57e",
            "75f155cb4241044c596869779f10337c349661e51a1c992754d5ea0ae7e82d25",
        ),
        (
            "test-data",
            "8f8b94fe768fd9615e283c78c609a3c78e6b119f",
            "b73dad04147cbaec321a9f98140289c35ec0c5ba933490dd9f2944bf62e3ddc0",
        ),
    )
}
# A paper's text and annotations. The archives also hold the PDFs, which are not kept.
_KEPT = re.compile(
    r"[^/.][^/]*/\d+/([^/.][^/]*-(Stanza|Grobid)-out\.txt|(sentences|entities|triples/[^/.]+)\.txt)"
)


def fetch_folder(name: str) -> Path:
    """A pinned folder, by its path under `RELPROBE_DATA`: from there, the cache or its address."""
    if path := provided(name):
        return path
    pin, path = ARCHIVES[name], cache_dir() / "data" / name
    try:
        if folder_digest(path) != pin.sha256:
            _download(pin, path)
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise RelprobeError(
            f"Could not download {pin.url}: {error}\n"
            f"Try again, or get the archive another way and unpack it so that its topic folders "
            f"are in {path} (or at {name} in the folder that RELPROBE_DATA names)."
        ) from None
    return path


def folder_digest(folder: Path) -> str:
    """The checksum that pins a folder: of the names and contents of the files that are kept."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return _digest({name: paths[name].read_bytes() for name in paths if _KEPT.fullmatch(name)})


def _digest(files: Mapping[str, bytes]) -> str:
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _download(pin: Pin, path: Path) -> None:
    """Nothing is unpacked until the checksum, which covers the file names, has matched."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        archive, unpacked = Path(scratch, "archive.zip"), Path(scratch, "unpacked")
        retrieve(Pin(pin.url, None), archive)
        files = _members(archive)
        if _digest(files) != pin.sha256:
            raise ValueError("its checksum is not the pinned one")
        for name, content in files.items():
            (unpacked / name).parent.mkdir(parents=True, exist_ok=True)
            (unpacked / name).write_bytes(content)
        if path.exists():
            shutil.rmtree(path)
        unpacked.replace(path)


def _members(path: Path) -> dict[str, bytes]:
    """The files to keep, by their names under the archive's one top folder."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
        kept = {name: members[name] for name in members if _KEPT.fullmatch(name)}
        if sum(member.file_size for member in kept.values()) > limits.MAX_FILE_BYTES:
            raise ValueError("it is far larger than the pinned one")
        return {name: archive.read(member) for name, member in kept.items()}
