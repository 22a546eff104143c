"""Wraps one target's binary in each kind of package. Usage: build.py TARGET BINARY FOLDER"""

from __future__ import annotations

import base64
import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from archives import Files, as_json, below, write_tar, write_zip
from plugins import KINDS

NAME = "mcp-guide"
# The Python program holds our own name on PyPI.
WHEEL_NAME = "mcp_guide_rs"
SUMS = "SHA256SUMS"


@dataclass(frozen=True)
class System:
    """As Node names it, and as a wheel does."""

    os: str
    cpu: str
    wheel_tags: tuple[str, ...]

    @property
    def npm_name(self) -> str:
        return f"@{NAME}/{self.os}-{self.cpu}"


SYSTEMS = {
    "x86_64-unknown-linux-gnu": System("linux", "x64", ("manylinux_2_17_x86_64",)),
    "aarch64-unknown-linux-musl": System("linux", "arm64", ("manylinux_2_17_aarch64", "musllinux_1_1_aarch64")),
    "x86_64-pc-windows-gnu": System("win32", "x64", ("win_amd64",)),
    "aarch64-apple-darwin": System("darwin", "arm64", ("macosx_11_0_arm64",)),
    "x86_64-apple-darwin": System("darwin", "x64", ("macosx_10_12_x86_64",)),
}


@dataclass(frozen=True)
class Release:
    target: str
    program: str
    binary: bytes
    notices: Files
    # The crate's version, description and license, under npm's keys, which the bundle shares.
    about: dict[str, str]

    @property
    def system(self) -> System:
        return SYSTEMS[self.target]

    @property
    def version(self) -> str:
        return self.about["version"]

    @property
    def files(self) -> Files:
        return {f"bin/{self.program}": self.binary, **self.notices}


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def licence_texts(manifest: Path) -> str:
    files = [*manifest.parent.glob("*"), *manifest.parent.glob("aws-lc/*")]
    starts = ("LICENSE", "LICENCE", "COPYING", "NOTICE")
    named = sorted(file for file in files if file.is_file() and file.name.upper().startswith(starts))
    return "\n".join(file.read_text(errors="replace") for file in named)


def read_release(target: str, binary: Path) -> Release:
    crates = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={target}"))["packages"]
    tree = cargo("tree", "-p", NAME, "--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    others = [
        f"== {crate['name']} {crate['version']} ({crate['license']})\n\n{licence_texts(Path(crate['manifest_path']))}"
        for crate in crates
        if (crate["name"], f"v{crate['version']}") in linked and crate["name"] != NAME
    ]
    own = next(crate for crate in crates if crate["name"] == NAME)
    notices = {"LICENSE": Path("LICENSE").read_bytes(), "THIRD-PARTY": "\n\n".join(others).encode()}
    about = {key: own[key] for key in ("version", "description", "license")}
    return Release(target, binary.name, binary.read_bytes(), notices, about)


def write_for_system(release: Release, folder: Path, name: str, files: Files) -> None:
    stem = f"{name}-{release.version}-{release.target}"
    if release.system.os == "win32":
        write_zip(folder / f"{stem}.zip", files)
    else:
        write_tar(folder / f"{stem}.tar.gz", files)


def archive(release: Release, folder: Path) -> None:
    write_for_system(release, folder, NAME, below(f"{NAME}-{release.version}-{release.target}", release.files))


def plugins(release: Release, folder: Path) -> None:
    for kind, files in KINDS.items():
        name = f"{NAME}-{kind}"
        write_for_system(release, folder, name, below(name, files(release.program, release.about) | release.files))


def npm(release: Release, folder: Path) -> None:
    system, version = release.system, release.version
    own = {"name": system.npm_name, **release.about, "os": [system.os], "cpu": [system.cpu], "preferUnplugged": True}
    # The musl build is static, so it runs with either library.
    libc = {"libc": ["glibc"] if release.target.endswith("-gnu") else ["glibc", "musl"]} if system.os == "linux" else {}
    files = {"package.json": as_json(own | libc), **release.files}
    write_tar(folder / f"{NAME}-{system.os}-{system.cpu}-{version}.tgz", below("package", files))
    launcher = {
        "name": NAME,
        **release.about,
        "bin": {NAME: "bin/launcher.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {other.npm_name: version for other in SYSTEMS.values()},
    }
    script = Path(__file__).with_name("launcher.js").read_bytes()
    files = {"package.json": as_json(launcher), "bin/launcher.js": script, "LICENSE": release.notices["LICENSE"]}
    write_tar(folder / f"{NAME}-{version}.tgz", below("package", files))


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def wheel(release: Release, folder: Path) -> None:
    """The binary is the wheel's script, so no Python starts when it runs."""
    stem, tags = f"{WHEEL_NAME}-{release.version}", release.system.wheel_tags
    metadata = (
        f"Metadata-Version: 2.4\nName: {WHEEL_NAME.replace('_', '-')}\nVersion: {release.version}\n"
        f"Summary: {release.about['description']}\nLicense-Expression: {release.about['license']}\n"
    ) + "".join(f"License-File: {name}\n" for name in release.notices)
    kind = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n"
    kind += "".join(f"Tag: py3-none-{tag}\n" for tag in tags)
    info = {"METADATA": metadata.encode(), "WHEEL": kind.encode(), **below("licenses", release.notices)}
    files = {f"{stem}.data/scripts/{release.program}": release.binary, **below(f"{stem}.dist-info", info)}
    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()
    write_zip(folder / f"{stem}-py3-none-{'.'.join(tags)}.whl", files)


def bundle(release: Release, folder: Path) -> None:
    entry = f"bin/{release.program}"
    command = {"command": f"${{__dirname}}/{entry}", "args": ["--inline-instructions", "--fit-host"]}
    manifest = {
        "manifest_version": "0.3",
        "name": NAME,
        **release.about,
        "author": {"name": f"The {NAME} project"},
        "server": {"type": "binary", "entry_point": entry, "mcp_config": command},
        "tools_generated": True,
        "prompts_generated": True,
        "compatibility": {"platforms": [release.system.os]},
    }
    files = {"manifest.json": as_json(manifest), **release.files}
    write_zip(folder / f"{NAME}-{release.version}-{release.target}.mcpb", files)


def main(target: str, binary: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    release = read_release(target, binary)
    for write in (archive, npm, wheel, bundle, plugins):
        write(release, folder)
    files = sorted(file for file in folder.iterdir() if file.name != SUMS)
    (folder / SUMS).write_text("".join(f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in files))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
