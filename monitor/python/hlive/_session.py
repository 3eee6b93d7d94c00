"""Lets a recorder or a window watch this process for the length of a block."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import subprocess
import tempfile
import threading
import warnings
from typing import IO, Iterator, Sequence

from ._command import Error, StrPath, executable, library, reason
from ._trace import Trace

_FEATURES = {
    "all": ["trace_loads", "trace_stores", "trace_realizations"],
    "stores": ["trace_stores", "trace_realizations"],
    "realizations": ["trace_realizations"],
}
_NOTHING_TRACED = (
    "nothing was traced. Tracing is compiled in, so a pipeline must be compiled and run inside the block: one that "
    "was realized or compiled earlier keeps its untraced code (define its Funcs again)"
)
_UNFINISHED = "the recording is not finished: ask after the `with` block"
_in_block = threading.Lock()


class NothingTraced(RuntimeWarning):
    """No traced pipeline ran inside a block."""


@functools.lru_cache(maxsize=None)
def _shim() -> ctypes.CDLL:
    shim = ctypes.CDLL(str(library()))
    shim.hlive_listen.restype = ctypes.c_char_p
    shim.hlive_runs.restype = ctypes.c_ulong
    shim.hlive_mark.argtypes = [ctypes.c_char_p]
    return shim


@contextlib.contextmanager
def _variable(name: str, words: list[str]) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = "-".join(words)
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


@contextlib.contextmanager
def _traced_target(level: str) -> Iterator[None]:
    """Halide reads the first variable for a pipeline that is given no target, and the shim the second for any."""
    kept = [word for word in os.environ.get("HL_JIT_TARGET", "").split("-") if word and not word.startswith("trace_")]
    features = _FEATURES[level]
    with _variable("HL_JIT_TARGET", (kept or ["host"]) + features), _variable("HLIVE_JIT_FEATURES", features):
        yield


def _failure(messages: IO[bytes]) -> Error:
    messages.seek(0)
    return Error(reason(messages.read()))


@contextlib.contextmanager
def _only_block() -> Iterator[None]:
    if not _in_block.acquire(blocking=False):
        raise Error("this process is already being recorded or watched: blocks do not nest")
    try:
        yield
    finally:
        _in_block.release()


@contextlib.contextmanager
def _watched(arguments: list[str], level: str | None, wait: bool) -> Iterator[None]:
    """Runs the block while `hlive ARGUMENTS` is attached. With `wait`, the command has ended when the block has.

    With no `level`, the targets are left as they are.
    """
    if level is not None and level not in _FEATURES:
        raise ValueError(f"level is one of {', '.join(_FEATURES)}, not {level!r}")
    with contextlib.ExitStack() as stack:
        stack.enter_context(_only_block())
        shim = _shim()
        shim.hlive_hook()
        refusal = shim.hlive_listen()
        if refusal is not None:
            raise Error(reason(refusal))
        messages = stack.enter_context(tempfile.TemporaryFile())
        # In a session of its own, so that interrupting a notebook's cell does not end it.
        command = subprocess.Popen(
            [executable(), *arguments], stdin=subprocess.DEVNULL, stdout=messages, stderr=messages, start_new_session=True
        )
        try:
            while not shim.hlive_wait(50):
                if command.poll() is not None:
                    raise _failure(messages)
            with contextlib.nullcontext() if level is None else _traced_target(level):
                yield
        finally:
            shim.hlive_leave()
            if wait:
                command.wait()
            else:
                threading.Thread(target=command.wait, daemon=True).start()
        if wait and command.returncode != 0:
            raise _failure(messages)


def _filter(funcs: Sequence[str], region: str | None) -> list[str]:
    globs = [funcs] if isinstance(funcs, str) else funcs
    return [f"--func={glob}" for glob in globs] + ([] if region is None else [f"--region={region}"])


@contextlib.contextmanager
def record(
    path: StrPath, level: str = "all", funcs: Sequence[str] = (), region: str | None = None, force: bool = False
) -> Iterator[Trace]:
    """Records the block's pipelines to an .hlive or .hltrace file. The Trace answers once the block has ended.

    An earlier recording is kept as PATH.old. A file of another kind is replaced only with `force`.
    """
    trace = Trace(path)
    trace._unusable = _UNFINISHED
    runs = _shim().hlive_runs()
    options = [f"--output={trace.path}", f"--pid={os.getpid()}", *_filter(funcs, region), *["--force"] * force]
    try:
        with _watched(["record", *options], level, True):
            yield trace
    finally:
        trace._unusable = None
    if _shim().hlive_runs() == runs:
        trace._unusable = _NOTHING_TRACED
        warnings.warn(_NOTHING_TRACED, NothingTraced, stacklevel=3)


@contextlib.contextmanager
def profile(path: StrPath, force: bool = False) -> Iterator[Trace]:
    """Samples the block's pipelines, at their own speed, into an .hlive file. Ask the Trace for its `profile()`.

    An earlier recording is kept as PATH.old. A file of another kind is replaced only with `force`.
    """
    trace = Trace(path)
    if trace.path.suffix == ".hltrace":
        raise Error("Halide's format cannot hold samples; give a name that ends in .hlive")
    trace._unusable = _UNFINISHED
    options = [f"--output={trace.path}", f"--pid={os.getpid()}", "--limits", *["--force"] * force]
    try:
        with _watched(["record", *options], None, True):
            yield trace
    finally:
        trace._unusable = None


@contextlib.contextmanager
def watch(
    level: str = "all", funcs: Sequence[str] = (), region: str | None = None, speed: float | str = "auto"
) -> Iterator[None]:
    """Shows the block's pipelines in a window, which sets their pace and stays open after the block."""
    runs = _shim().hlive_runs()
    with _watched(["attach", "--lossless", f"--speed={speed}", *_filter(funcs, region), str(os.getpid())], level, False):
        yield
    if _shim().hlive_runs() == runs:
        warnings.warn(_NOTHING_TRACED, NothingTraced, stacklevel=3)


def mark(text: str) -> None:
    """Labels this moment on the timeline."""
    _shim().hlive_mark(text.encode(errors="replace"))


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Leaves what runs in the block out of the recording."""
    _shim().hlive_pause()
    try:
        yield
    finally:
        _shim().hlive_resume()
