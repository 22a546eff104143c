"""Archives whose bytes depend on their files alone. A file in `bin` or `scripts` is executable."""

from __future__ import annotations

import gzip
import io
import json
import stat
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

Files = dict[str, bytes]


def mode(name: str) -> int:
    return 0o755 if PurePosixPath(name).parent.name in ("bin", "scripts") else 0o644


def as_json(value: object) -> bytes:
    return f"{json.dumps(value, indent=2)}\n".encode()


def below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def write_tar(path: Path, files: Files) -> None:
    with gzip.GzipFile(path, "wb", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), mode(name)
            archive.addfile(entry, io.BytesIO(content))


def write_zip(path: Path, files: Files) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode(name)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
