"""Where the build is, and how the tests run its programs."""

import json
import lzma
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HLIVE_TEST_BUILD", ROOT / "build")).resolve()
HLIVE = BUILD / "hlive"
SHIM = BUILD / "libhlive.so"
PROGRAMS = BUILD / "programs"
FIXTURES = ROOT / "tests" / "fixtures"
# Traces of Halide's own sample apps, which are not the project's to keep.
SAMPLE_APPS = Path(os.environ.get("HLIVE_TEST_SAMPLES", ROOT.parent / "shared" / "traces"))
SAMPLE_APP_NAMES = ["camera_pipe", "harris", "unsharp"]
# The Halide under test is the one that the build's programs were compiled with, and PYTHON imports the same.
HALIDE = json.loads((BUILD / "halide.json").read_text())
HALIDE_VERSION = HALIDE["version"]  # Such as 21.
PYTHON = HALIDE["python"]
# A virtual environment's Python with a release from pip: the one under test, or else the newest that ./dev installed.
PIP_PYTHON = PYTHON if HALIDE["from_pip"] else str(max(ROOT.glob("build-env/halide-*/bin/python")))
TIMEOUT = 180
# For a test that rests on where samples happen to fall, which a busy machine can skew. A fault fails every try.
statistical = pytest.mark.flaky(reruns=2)


def environment(extra=None):
    """The test's environment with `extra` laid over it; a value of None removes the variable."""
    merged = {**os.environ, **(extra or {})}
    return {key: str(value) for key, value in merged.items() if value is not None}


def run(*command, env=None, status=0, **options):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    options.setdefault("timeout", TIMEOUT)
    if options.setdefault("text", True):
        options.setdefault("errors", "backslashreplace")
    if "stdout" not in options:
        options["capture_output"] = True
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], env=environment(env), check=False, **options)
    assert status in (None, result.returncode), f"{command} exited with {result.returncode}:\n{result.stderr}"
    return result


def hlive(*arguments, **options):
    return run(HLIVE, *arguments, **options)


def hlive_json(*arguments, **options):
    return json.loads(hlive(*arguments, "--json", **options).stdout)


def stats(path, *arguments):
    """The rows of `hlive stats`, by Func name."""
    return {row["name"]: row for row in hlive_json("stats", "-t", path, *arguments)}


def wait_until(condition, what, timeout=60):
    """Polls until `condition()` is true, and returns what it gave."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


def fixture_path(name):
    """The path of a name such as "halide22/diamond.json". Skips the test if that is a sample app's and absent."""
    if Path(name).name.split(".")[0] not in SAMPLE_APP_NAMES:
        return FIXTURES / name
    if not (SAMPLE_APPS / name).exists():
        pytest.skip(f"the sample apps' traces are not in {SAMPLE_APPS}")
    return SAMPLE_APPS / name


def fixture_names():
    """Every trace that has known answers, as "halide14/diamond", the sample apps' included."""
    own = [f"{path.parent.name}/{path.name.split('.')[0]}" for path in FIXTURES.glob("halide*/*.hltrace.xz")]
    return sorted(own) + [f"{version}/{app}" for version in ("halide14", "halide22") for app in SAMPLE_APP_NAMES]


def fixture_bytes(name):
    return lzma.decompress(fixture_path(f"{name}.hltrace.xz").read_bytes())


def expected(name):
    """The known answers for a trace."""
    return json.loads(fixture_path(f"{name}.json").read_text())
