"""Questions to a recording."""

from __future__ import annotations

import json
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping

from ._command import Error, StrPath, reason, run, save_as
from ._page import Page, Result, page_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Picture:
    """A PNG, which a notebook shows inline."""

    png: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png

    def save(self, path: StrPath, force: bool = False) -> None:
        """Writes it to a file. One that is there and is no PNG is replaced only with `force`."""
        save_as(path, self.png, self.png[:4], "a PNG picture", force)


def _flags(options: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items() if value is not None]


class Trace:
    """A recording: the one that `record` or `profile` makes, or any .hlive or .hltrace file."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).absolute()
        self._unusable: str | None = None

    def __repr__(self) -> str:
        return f"Trace({str(self.path)!r})"

    def _repr_html_(self) -> str | None:
        return None if self._unusable else self.page()._repr_html_()

    def _finished_path(self) -> Path:
        if self._unusable is not None:
            raise Error(self._unusable)
        return self.path

    def _ask(self, command: str, *arguments: StrPath) -> bytes:
        result = run(command, "-t", self._finished_path(), *arguments)
        if result.stderr:
            warnings.warn(reason(result.stderr), RuntimeWarning, stacklevel=3)
        return result.stdout

    def info(self) -> dict[str, Any]:
        """What `hlive info --json` gives."""
        return dict(json.loads(self._ask("info", "--json")))

    def stats(self) -> dict[str, dict[str, Any]]:
        """The rows of `hlive stats --json` by Func name, or by "pipeline/name" where several Funcs have one name."""
        rows = json.loads(self._ask("stats", "--json"))
        names = [row["name"] for row in rows]
        return {(f"{row['pipeline']}/" if names.count(row["name"]) > 1 else "") + row["name"]: row for row in rows}

    def report(self, profile: StrPath | None = None) -> Result:
        """What `hlive report --json` gives."""
        options = _flags({"profile": profile and Path(profile).absolute()})
        return Result(json.loads(self._ask("report", "--json", *options)), ["report", "-t", self.path, *options])

    def profile(self) -> Result:
        """What `hlive profile --json` gives: where the time goes, in a recording that has samples."""
        return Result(json.loads(self._ask("profile", "--json")), ["profile", "-t", self.path])

    def diff(self, other: Trace | StrPath, tolerance: float = 0) -> Result:
        """What `hlive diff --json` gives, with this recording as A and the other as B."""
        second = other if isinstance(other, Trace) else Trace(other)
        arguments: list[StrPath] = ["diff", self._finished_path(), second._finished_path(), f"--tolerance={tolerance}"]
        return Result(json.loads(run(*arguments, "--json", is_answer=bool).stdout), arguments)

    def page(self) -> Page:
        """All that the recording shows, as `hlive report -o FILE.html` writes it."""
        return page_of("report", "-t", self._finished_path())

    def findings(self) -> list[dict[str, Any]]:
        """What looks wrong, the most important first, whether the recording is of samples, a trace or both."""
        return list(self.report()["findings"])

    def profile_text(self) -> str:
        """The same as `hlive profile` prints it, with the loop nest as a tree."""
        return self._ask("profile").decode()

    def array(self, func: str, at: int | None = None, component: int | None = None) -> NDArray[Any]:
        """A Func's values after packet `at`, by default the last, as `hlive snapshot` writes them to a .npy file."""
        import numpy

        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "values.npy")
            self._ask("snapshot", *_flags({"func": func, "packet-index": at, "component": component}), out)
            return numpy.asarray(numpy.load(out))

    def picture(
        self,
        mode: str | None = None,
        func: str | None = None,
        at: int | None = None,
        size: tuple[int, int] | None = None,
    ) -> Picture:
        """The monitor's picture, as `hlive render` draws it."""
        options = {"mode": mode, "func": func, "at": at, "size": size and f"{size[0]}x{size[1]}"}
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "picture.png")
            self._ask("render", *_flags(options), out)
            return Picture(out.read_bytes())
