"""The build that the benchmark compares with: a fixed commit, built from the history, unless another is named."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

COMMIT = "623c305d9ab68d2981a393db714273fe279b3d76"
TARGETS = ["hlive", "hlive-relay", "libhlive.so", "hlive-window.so", "bench-player"]
TOP = Path(__file__).resolve().parents[2]

chosen: Path | None = None


def build_commit(folder: Path) -> None:
    archive = subprocess.run(["git", "-C", TOP, "archive", COMMIT], capture_output=True)
    if archive.returncode:
        raise SystemExit(
            f"bench: the baseline is commit {COMMIT[:7]}, which this checkout's history lacks. "
            "Run `git fetch --unshallow`, or name a build with --baseline."
        )
    print(f"bench: building {COMMIT[:7]} in {folder}, once", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    configure = ["cmake", "-S", ".", "-B", "build", "-G", "Ninja", "-DHLIVE_TESTS=ON"]
    for command in (configure, ["ninja", "-C", "build", "-j", str(len(os.sched_getaffinity(0))), *TARGETS]):
        step = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        if step.returncode:
            raise SystemExit(f"{step.stdout}bench: the baseline does not build")


def baseline() -> Path:
    """The folder of the baseline's programs."""
    if chosen:
        return chosen
    folder = TOP / f"build-{COMMIT[:7]}"
    if not (folder / "built").exists():
        build_commit(folder)
        (folder / "built").touch()
    return folder / "build"
