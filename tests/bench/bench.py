"""The benchmark. Usage: bench.py [--list | SECTION ...]. It needs the machine to itself and 6 GB under TMPDIR."""

import os
import sys
import tempfile
from collections.abc import Callable

import scale
import tracing
import watching

SECTIONS: dict[str, Callable[[], None]] = {
    "shim": tracing.shim,
    "tasks": tracing.task_timeline,
    "record": tracing.recording,
    "files": tracing.files,
    "live": watching.live,
    "window": watching.frame_times,
    "advice": scale.advice,
    "pyramid": scale.pyramid,
    "funcs": scale.many_funcs,
}
ON_REQUEST: dict[str, Callable[[], None]] = {"wrap": scale.wrap, "soak": watching.soak}


def main(names: list[str]) -> int:
    known = SECTIONS | ON_REQUEST
    if not set(names) <= set(known):
        for name, section in known.items():
            print(f"{name:<8} {section.__doc__}{' Only on request.' if name in ON_REQUEST else ''}")
        return 0 if names == ["--list"] else 2
    for variable in [name for name in os.environ if name.startswith("HL_")]:
        del os.environ[variable]
    for name in names or SECTIONS:
        print(f"{name}: {known[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="hlive-bench-") as folder:
            os.chdir(folder)
            known[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
