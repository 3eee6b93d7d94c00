"""`python -m hlive`, and the wheel's `hlive`: becomes the native command, which keeps its signals and status."""

import os
import signal
import sys
from pathlib import Path

from ._command import Error, library


def _original_environment() -> dict[bytes, bytes]:
    """In the C locale Python adds LC_CTYPE to os.environ, which the traced program would inherit."""
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in entries if name}


def main() -> None:
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        # Only the native command has the shim beside it: the one on the PATH may be this very script.
        command = library().with_name("hlive")
        os.execve(command, ["hlive", *sys.argv[1:]], _original_environment())
    except (Error, OSError) as error:
        sys.exit(f"hlive: {error}")


if __name__ == "__main__":
    main()
