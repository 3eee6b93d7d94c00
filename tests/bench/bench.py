"""The benchmark. It needs the machine to itself and 10 GB under TMPDIR."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import baseline
import outputs
import profiling
import rerun
import scale
import tracing
import tuning
import watching

SECTIONS: dict[str, Callable[[], None]] = {
    "profile": profiling.cost,
    "shares": profiling.accuracy,
    "noise": profiling.noise,
    "findings": tuning.findings,
    "tune": tuning.tune,
    "rerun": rerun.save_to_result,
    "shim": tracing.shim,
    "tasks": tracing.task_timeline,
    "record": tracing.recording,
    "files": tracing.files,
    "live": watching.live,
    "window": watching.frame_times,
    "advice": scale.advice,
    "pyramid": scale.pyramid,
    "watch": scale.watched_pyramid,
    "funcs": scale.many_funcs,
}
ON_REQUEST: dict[str, Callable[[], None]] = {
    "wrap": scale.wrap,
    "soak": watching.soak,
    "runs": profiling.soak,
    "outputs": outputs.compare,
}


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def main() -> None:
    known = SECTIONS | ON_REQUEST
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--list", action="store_true", help="name the sections")
    parser.add_argument("--baseline", type=folder, metavar="BUILD", help=f"compare with it, not {baseline.COMMIT[:7]}")
    parser.add_argument("--traces", type=folder, metavar="FOLDER", default=outputs.traces, help="for `outputs`")
    options = parser.parse_intermixed_args()
    if options.list:
        for name, section in known.items():
            print(f"{name:<8} {section.__doc__}{' Only on request.' if name in ON_REQUEST else ''}")
        return
    if unknown := set(options.sections) - set(known):
        parser.error(f"there is no section {min(unknown)}; --list names them")
    baseline.chosen, outputs.traces = options.baseline, options.traces
    if not options.sections:
        baseline.baseline()  # If it cannot be built, that is said now and not some minutes in.
    for variable in [name for name in os.environ if name.startswith("HL_")]:
        del os.environ[variable]
    for name in options.sections or SECTIONS:
        print(f"{name}: {known[name].__doc__}", flush=True)
        began = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="hlive-bench-") as scratch:
            os.chdir(scratch)
            known[name]()
        print(f"  ({time.monotonic() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
