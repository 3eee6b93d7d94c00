"""Results that a notebook shows as hlive's page."""

from __future__ import annotations

import html
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._command import StrPath, run, save_as


@dataclass(frozen=True)
class Page:
    """One HTML file that loads nothing from outside, which a notebook shows inline."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        """In a frame, so that its style and the notebook's stay apart. Without the base, its links would leave it."""
        source = html.escape(self.html.replace("<title>", '<base href="about:srcdoc"><title>', 1))
        style = "width: 100%; height: 640px; border: 0; resize: vertical"
        return f'<iframe sandbox title="hlive" style="{style}" srcdoc="{source}"></iframe>'

    def save(self, path: StrPath, force: bool = False) -> None:
        """Writes it to a file. One that is there and is no page of hlive's is replaced only with `force`."""
        content = self.html.encode()
        save_as(path, content, content.partition(b"\n")[0], "a page of hlive's", force)


def page_of(*arguments: StrPath) -> Page:
    """What `hlive ARGUMENTS -o FILE.html` writes. A diff that has its verdict, and so its page, has not failed."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "page.html")
        run(*arguments, "-o", out, is_answer=lambda _: out.exists())
        return Page(out.read_text(encoding="utf-8"))


class Result(dict[str, Any]):
    """A command's JSON, as a dictionary that a notebook shows as the command's page."""

    def __init__(self, answer: dict[str, Any], arguments: Sequence[StrPath]) -> None:
        super().__init__(answer)
        self._arguments = arguments

    def page(self) -> Page:
        """It is made now, from the recordings as they are now."""
        return page_of(*self._arguments)

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()
