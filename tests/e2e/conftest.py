import os
import shutil
import signal
import subprocess
import tempfile

import pytest
from harness import BUILD, ROOT, environment, fixture_bytes

# A suite that is started in the background or by nohup has these ignored, which hlive would inherit and respect.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

# CI has no time to run these twice. Most work alike on every Halide; the second line's take longest on any.
ONCE = """break diff_runs figures files gen_python notebook overwrite panels render report rerun side_by_side window
          demo gen mistakes namesakes trials tune""".split()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem.removeprefix("test_") in ONCE and not item.get_closest_marker("plain_only"):
            item.add_marker("once")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Gives each test its own working, runtime, cache and state folders, no display, and none of the user's settings."""
    for name in list(os.environ):
        is_setting = name.startswith(("HL_", "HLIVE_")) and not name.startswith("HLIVE_TEST_")
        if is_setting or name in ("DISPLAY", "WAYLAND_DISPLAY", "VIRTUAL_ENV", "CONDA_PREFIX", "Halide_ROOT"):
            monkeypatch.delenv(name)
    runtime = tempfile.mkdtemp(prefix="hl")  # Short, since a socket's path ends at 107 bytes.
    monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("HL_NUM_THREADS", "4")
    monkeypatch.setenv("HLIVE_CODE", "0")  # Halves a JIT program's compilation. Tests of the code take `with_code`.
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={ROOT}/tests/e2e/window_leaks.supp:print_suppressions=0")
    monkeypatch.chdir(tmp_path)
    yield
    shutil.rmtree(runtime, ignore_errors=True)


@pytest.fixture
def with_code(isolated, monkeypatch):
    """Has statements and listings captured, as they are for a user."""
    monkeypatch.delenv("HLIVE_CODE")


@pytest.fixture
def trial_cache(isolated, monkeypatch):
    """Shares one build cache among the tests that try schedules, so that the C++ part is compiled once.

    Those tests are in one xdist group, or each worker would find the cache empty."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(BUILD / "trial-cache"))


@pytest.fixture
def trace(tmp_path):
    """Unpacks a fixture: trace("halide22/diamond") is the path of its .hltrace."""

    def unpack(name):
        path = tmp_path / f"{name.replace('/', '-')}.hltrace"
        path.write_bytes(fixture_bytes(name))
        return path

    return unpack


@pytest.fixture
def spawn():
    """Starts a command with piped text streams, and kills it at the test's end if it still runs."""
    started = []

    def start(*command, env=None, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        started.append(subprocess.Popen([str(word) for word in command], env=environment(env), **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
