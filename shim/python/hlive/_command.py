"""Finds the hlive command and its library, and runs the command."""

import functools
import os
import shutil
import subprocess
from pathlib import Path
from typing import Union

StrPath = Union[str, "os.PathLike[str]"]


class Error(RuntimeError):
    """hlive failed; the message says why."""


@functools.lru_cache(maxsize=None)
def executable() -> Path:
    """The hlive that this module came with, in an installation or a checkout, or else the one on the PATH."""
    above = list(Path(__file__).resolve().parents)[:6]
    places = [str(folder / inner) for folder in above for inner in (".", "bin", "build")]
    found = shutil.which("hlive", path=os.pathsep.join([*places, *os.get_exec_path()]))
    if found is None:
        raise Error("cannot find the hlive command: build it, or put it on the PATH")
    return Path(found).resolve()


def library() -> Path:
    folder = executable().parent
    for pattern in ("libhlive.so", "../lib*/libhlive.so", "../lib/*/libhlive.so"):
        for found in folder.glob(pattern):
            return found
    raise Error(f"cannot find libhlive.so near {executable()}")


def reason(stderr: bytes) -> str:
    return stderr.decode(errors="replace").replace("hlive: ", "").strip()


def run(*arguments: StrPath) -> "subprocess.CompletedProcess[bytes]":
    result = subprocess.run([executable(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode != 0:
        raise Error(reason(result.stderr))
    return result
