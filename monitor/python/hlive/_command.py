"""Finds the hlive command and its library, and runs the command."""

import functools
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable, Union

StrPath = Union[str, "os.PathLike[str]"]


class Error(RuntimeError):
    """hlive failed; the message says why."""


@functools.cache
def executable() -> Path:
    """The hlive that this module came with, or else the one on the PATH.

    An installed module has the command, or a link to it, in its own folder. A checkout's has it in `build`.
    """
    folder = Path(__file__).resolve().parent
    if folder.parts[-3:] == ("monitor", "python", "hlive"):
        folder = folder.parents[2] / "build"
    found = shutil.which(str(folder / "hlive")) or shutil.which("hlive")
    if found is None:
        raise Error(f"cannot find the hlive command in {folder} or on the PATH")
    return Path(found).resolve()


def library() -> Path:
    found = executable().with_name("libhlive.so")
    if not found.exists():
        raise Error(f"cannot find libhlive.so beside the command, in {found.parent}")
    return found


def reason(stderr: bytes) -> str:
    return stderr.decode(errors="replace").replace("hlive: ", "").strip()


def run(*arguments: StrPath, is_answer: Callable[[bytes], bool] = lambda _: False) -> "subprocess.CompletedProcess[bytes]":
    """`is_answer` tells from stdout whether a status of 1 is a verdict, as that of `diff` may be, and no failure."""
    result = subprocess.run([executable(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode != 0 and not (result.returncode == 1 and is_answer(result.stdout)):
        raise Error(reason(result.stderr))
    return result


def save_as(path: StrPath, content: bytes, start: bytes, kind: str, force: bool) -> None:
    """Without `force`, replaces only a file that is empty, or has the `start` of its kind."""
    if not force and Path(path).is_file():
        with open(path, "rb") as file:
            if file.read(len(start)) not in (b"", start):
                raise Error(f"{path} exists and is not {kind}; name another file, or pass force=True")
    Path(path).write_bytes(content)
