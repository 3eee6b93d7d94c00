"""Tunes the pipelines that a block defines and runs."""

from __future__ import annotations

import contextlib
import itertools
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._command import Error, executable
from ._page import Page
from ._session import _failure, _only_block, _shim, _variable


class Tuning:
    """What `hlive tune` found. Printed, it is the command's text."""

    def __init__(self) -> None:
        self._answer: tuple[dict[str, Any], str, Page] | None = None

    def _parts(self) -> tuple[dict[str, Any], str, Page]:
        if self._answer is None:
            raise Error("nothing has been tuned: ask after a `with` block that has ended without an error")
        return self._answer

    def __repr__(self) -> str:
        return "Tuning(unfinished)" if self._answer is None else self._answer[1]

    def _repr_html_(self) -> str | None:
        return None if self._answer is None else self.page()._repr_html_()

    def page(self) -> Page:
        """What `hlive tune -o FILE.html` writes."""
        return self._parts()[2]

    def json(self) -> dict[str, Any]:
        """What `hlive tune --json` gives."""
        return self._parts()[0]

    def schedule(self, pipeline: str | None = None) -> str:
        """Python statements to paste after the pipeline's own schedule. With no name, for the costliest pipeline."""
        tuned = self.json()["pipelines"]
        for each in tuned:
            if pipeline in (None, each["name"]):
                return str(each["schedule"]["python"])
        raise Error(f"no pipeline {pipeline!r} was tuned, only {', '.join(each['name'] for each in tuned)}")


@contextlib.contextmanager
def tune(budget: float = 60) -> Iterator[Tuning]:
    """Tries fixes on the pipelines that are compiled and run in the block, for `budget` seconds after its end.

    The Funcs are left as they are. Interrupting the search keeps the best so far.
    """
    tuning = Tuning()
    with _only_block(), tempfile.TemporaryFile() as messages, tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "page.html")
        words = [str(executable()), "tune", "--block", f"--budget={budget}", f"--output={out}"]
        command = subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages, start_new_session=True
        )
        try:
            with _offering_pipelines(command) as has_started:
                if not has_started:
                    command.wait()
                    raise _failure(messages)
                yield tuning
        except BaseException:
            command.terminate()
            command.communicate()
            raise
        try:
            output, _ = command.communicate(b"\n")
        except KeyboardInterrupt:
            command.terminate()
            output, _ = command.communicate()
        if command.returncode != 0:
            raise _failure(messages)
        page = Page(out.read_text(encoding="utf-8"))
    both = output.decode(errors="replace")
    result, end = json.JSONDecoder().raw_decode(both)
    tuning._answer = result, both[end:].strip(), page


@contextlib.contextmanager
def _offering_pipelines(command: subprocess.Popen[bytes]) -> Iterator[bool]:
    """The command names the variables by which the shim finds it. It names none if it has failed."""
    assert command.stdout
    settings = [line.decode().rstrip("\n").partition("=") for line in itertools.takewhile(bytes.strip, command.stdout)]
    with contextlib.ExitStack() as stack:
        for name, _, value in settings:
            stack.enter_context(_variable(name, [value]))
        _shim().hlive_hook()
        yield bool(settings)
