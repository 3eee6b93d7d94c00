"""Gives an unpacked wheel the licence notices of every library and font in it that is not hlive's own."""

import importlib.metadata
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

# PySDL2's builds come without their licences' texts, so those are taken from Debian's packages of the same software.
# SDL2_ttf has FreeType and HarfBuzz compiled in.
SDL_PACKAGES = {
    "libSDL2-2.0.so.0": ["libsdl2-2.0-0"],
    "libSDL2_ttf-2.0.so.0": ["libsdl2-ttf-2.0-0", "libfreetype6", "libharfbuzz0b"],
}


class UnknownOrigin(Exception):
    """No package owns a file, so its licence is not known."""


@dataclass
class Origin:
    package: str  # With its version and distributor.
    notices: dict[str, Path]  # By the name that each gets in the wheel.


def debian_notices(package: str) -> dict[str, Path]:
    """A package's copyright file, and the common licences that it refers to."""
    own = Path("/usr/share/doc", package, "copyright")
    common = re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", own.read_text())
    return {f"{package}.txt": own} | {f"common/{name}": Path("/usr/share/common-licenses", name) for name in common}


def from_pysdl2(name: str) -> Origin | None:
    if name not in SDL_PACKAGES:
        return None
    distribution, project = importlib.metadata.distribution("pysdl2-dll"), name.removeprefix("lib").split("-")[0]
    found = {
        f"{project}-README.txt": Path(file.locate()) for file in distribution.files or [] if file.parent.name == project
    }
    for package in SDL_PACKAGES[name]:
        found |= debian_notices(package)
    return Origin(f"pysdl2-dll {distribution.version}", found)


def from_conda(name: str, prefix: Path) -> Origin | None:
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        if f"lib/{name}" in record["files"]:
            files = Path(record["extracted_package_dir"]).glob("info/licenses/*")
            found = {f"{record['name']}-{file.name}": file for file in files}
            return Origin(f"conda-forge's {record['name']} {record['version']}", found)
    return None


def from_debian(name: str) -> Origin | None:
    def query(*arguments: str) -> str:
        return subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True, check=False).stdout

    # Other packages may keep private copies of the same name, further down.
    usual = r"^([^:\s]+)(:\w+)?: (?:/usr)?/(?:lib/[^/]+-linux-gnu|share/fonts/.*)/[^/]+$"
    owner = re.search(usual, query("--search", f"*/{name}"), re.MULTILINE)
    if not owner:
        return None
    version = query("--show", "--showformat=${Version}", owner[1] + (owner[2] or ""))
    return Origin(f"Debian's {owner[1]} {version}", debian_notices(owner[1]))


def find_origin(file: Path, conda: Path) -> Origin:
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", file.name)  # auditwheel adds a hash.
    origin = from_pysdl2(name) or from_conda(name, conda) or from_debian(name)
    if not origin or not origin.notices:
        raise UnknownOrigin(f"the wheel carries {file.name}, and no licence is known for it")
    return origin


def add(tree: Path, conda: Path) -> None:
    """Copies the notices to the wheel's licenses folder, with an index. `conda` is the prefix of conda's libraries."""
    (info,) = tree.glob("*.dist-info")
    folder, index = info / "licenses", ["The libraries and fonts in this wheel that are not hlive's own.\n"]
    for file in sorted([*tree.glob("hlive.libs/*"), *tree.glob("hlive/*.so.*"), *tree.glob("hlive/*.ttf")]):
        origin = find_origin(file, conda)
        index.append(f"{file.relative_to(tree)}\n    From: {origin.package}\n    Notices: {' '.join(origin.notices)}\n")
        for name, source in origin.notices.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    (folder / "INDEX.txt").write_text("\n".join(index))
