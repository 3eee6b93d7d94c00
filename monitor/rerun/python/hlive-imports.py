"""Tells `hlive --watch` which of the user's own files a Python program runs. Python loads it as sitecustomize.

Each is appended to the file that HLIVE_SESSION_SOURCES names, as it is loaded, so that one which fails is listed too.
"""

from __future__ import annotations

import importlib
import os
import sys

LISTING = os.environ.get("HLIVE_SESSION_SOURCES")
STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
seen: set[str] = set()


def is_local(path: str) -> bool:
    is_installed = path.startswith(STANDARD_LIBRARY) or "/site-packages/" in path or "/dist-packages/" in path
    return not is_installed and not path.endswith(("/hlive-generator.py", "/sitecustomize.py")) and os.path.isfile(path)


def note(event: str, arguments: tuple[object, ...]) -> None:
    if event not in ("compile", "exec"):
        return
    name = arguments[1] if event == "compile" else getattr(arguments[0], "co_filename", None)
    if not LISTING or not isinstance(name, str) or name in seen:
        return
    seen.add(name)
    try:
        if is_local(path := os.path.abspath(name)):
            with open(LISTING, "ab") as listing:
                listing.write(os.fsencode(path) + b"\0")
    except OSError:
        pass  # As for a process that outlives its version. An exception here would be the program's.


def load_hidden_namesake() -> None:
    """The system or the user may have a sitecustomize too."""
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as missing:
        if missing.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.addaudithook(note)
load_hidden_namesake()
