"""`--watch` and `hlive history`: each save makes a version."""

import json
import os
import re
import select
import shutil
import signal
from pathlib import Path

import pytest
from harness import HLIVE, PIP_PYTHON, PYTHON, ROOT, TIMEOUT, hlive, hlive_json, stats, wait_until
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

MAIN = """import halide as hl
import settings

x, y, ramp, out = hl.Var("x"), hl.Var("y"), hl.Func("ramp"), hl.Func("out")
ramp[x, y] = x + 100 * y
out[x, y] = ramp[x, y] + ramp[x + 1, y] + settings.BIAS
ramp.compute_root()
out.realize(hl.Buffer(hl.Int(32), [24, 16]))
"""


def save(path, text):
    """As editors do that write another file and rename it."""
    Path("draft").write_text(text)
    os.replace("draft", path)


class Watcher:
    def __init__(self, process):
        self.process = process

    def next(self):
        """The next version. A test asks for each before it makes another, so none lies in the pipe's buffer."""
        assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "timed out waiting for a version"
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        out, err = self.process.communicate(timeout=TIMEOUT)
        assert (self.process.returncode, out) == (0, ""), err


@pytest.fixture
def watch(spawn):
    return lambda command, *arguments, **options: Watcher(
        spawn(HLIVE, command, "--watch", "--json", *arguments, **options)
    )


@pytest.fixture
def script():
    save("main.py", MAIN)
    save("settings.py", "BIAS = 1\n")


def test_a_script_and_its_module_get_a_history(script, watch, with_code):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("open('customized', 'w')\n")
    watcher = watch("profile", "--", PYTHON, "main.py", env={"PYTHONPATH": "site"})
    first = watcher.next()
    assert (first["version"], first["output"], first["previous"]) == (1, "first", None)
    kept = [Path(source["path"]).name for source in first["sources"] if source["kept"]]
    assert kept == ["main.py", "settings.py"] and Path("customized").exists()
    profile = hlive_json("profile", first["recording"])
    assert profile["pipelines"][0]["name"] == "out" and not [note for note in profile["notes"] if "listing" in note]

    # The same elements by another schedule, and in another order in memory.
    transposed = MAIN.replace("[24, 16])", "[16, 24]).transposed(0, 1)")
    save("main.py", transposed.replace("ramp.compute_root()", "out.output_buffer().dim(0).set_stride(16)"))
    second = watcher.next()
    assert (second["output"], second["lines_added"], second["lines_removed"]) == ("same", 2, 2)
    assert second["changes"].startswith("@ main.py:7\n- ramp.compute_root()\n")
    assert second["previous"]["speedup"] == pytest.approx(first["measured"]["time_ns"] / second["measured"]["time_ns"])

    Path("settings.py").write_text("BIAS = (\n")
    broken = watcher.next()
    assert broken["error"].startswith("SyntaxError") and "settings.py" in broken["log"] and not broken["measured"]

    Path("settings.py").write_text("BIAS = 2\n")
    wrong = watcher.next()
    assert (wrong["output"], wrong["previous"]["version"], wrong["changed_since"]) == ("differs", 2, 2)
    assert wrong["output_note"] == "384 of 384 elements differ; at worst, out(0, 0) is 3 and not 2"
    assert wrong["best"]["version"] in (1, 2)
    assert wrong["changes"] == "@ settings.py:1\n- BIAS = 1\n+ BIAS = 2\n"
    watcher.stop()

    assert [version["output"] for version in hlive_json("history")["versions"]] == [
        "first",
        "same",
        "unknown",
        "differs",
    ]
    assert re.search(r"^ +3 .* failed .*\+ BIAS = \($\n +SyntaxError", hlive("history").stdout, re.MULTILINE)
    assert "+ BIAS = 2" in hlive("history", "last").stdout
    assert hlive("history", 1, "--source", "main.py").stdout == MAIN
    Path("settings.py").write_text("BIAS = 7\n")
    assert "settings.py has changes that no version has" in hlive("history", 1, "--restore", status=1).stderr
    assert Path("main.py").read_text() != MAIN
    hlive("history", 1, "--restore", "--force")
    assert (Path("main.py").read_text(), Path("settings.py").read_text()) == (MAIN, "BIAS = 1\n")
    assert "no version '9'" in hlive("history", 9, status=1).stderr


def test_an_executable_and_named_paths_are_watched_and_a_save_calls_off_a_run(watch):
    Path("src").mkdir()
    save("src/job.sh", "kill -SEGV $$\n")
    shutil.copy("/bin/sh", "shell")
    watcher = watch("profile", "--watch-path", "src", "--", "./shell", "-c", ". src/job.sh")
    assert "SIGSEGV" in watcher.next()["error"]

    # As a linker does, which takes its time before it makes the file executable.
    shutil.copyfile("/bin/bash", "draft")
    os.replace("draft", "shell")
    assert not select.select([watcher.process.stdout], [], [], 0.4)[0]
    Path("shell").chmod(0o755)
    assert watcher.next()["changes"] == "@ shell changed\n"

    save("src/job.sh", "sleep 1000 & echo $! > src/pid.new; mv src/pid.new src/pid; wait\n")
    wait_until(Path("src/pid").exists, "the slow version to start")
    save("src/job.sh", "exit 3\n")
    third = watcher.next()
    assert (third["version"], third["error"]) == (3, "the program exited with status 3")
    wait_until(lambda: not is_running(int(Path("src/pid").read_text())), "the slow version's child to end")

    save("src/new.h", "\n")
    assert watcher.next()["version"] == 4
    watcher.stop()


def test_a_version_to_be_traced_keeps_the_findings_of_its_samples(watch, with_code):
    watcher = watch("run", "--", PYTHON, ROOT / "examples" / "blur.py")
    folder = Path(watcher.next()["recording"]).parent
    watcher.stop()
    findings = json.loads((folder / "profile.json").read_text())["findings"]
    assert "compile_time" in [finding["kind"] for finding in findings]


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def test_the_history_keeps_within_its_size(watch):
    save("job.sh", "exit 1\n")
    watcher = watch("profile", "--keep", "1M", "--", "sh", "job.sh")
    for number in range(1, 9):
        assert watcher.next()["version"] == number
        if number < 8:
            save("job.sh", f"exit {number + 1}\n# {'x' * 200_000}\n")
    watcher.stop()
    history = hlive_json("history")
    assert [version["version"] for version in history["versions"]] == [6, 7, 8]
    assert sum(path.lstat().st_size for path in Path(history["folder"]).rglob("*")) < 1 << 20


def test_a_generator_s_headers_are_watched(watch):
    """It fails to compile, which is quick, and is when its headers matter most."""
    save("gen.cpp", '#include <stddef.h>\n#include "tile size.h"\n')
    save("tile size.h", "int tile = first_mistake;\n")
    watcher = watch("gen", "gen.cpp", "--halide", Path(PIP_PYTHON).parents[1])
    failed = watcher.next()
    assert [Path(source["path"]).name for source in failed["sources"]] == ["gen.cpp", "tile size.h"]
    assert re.match(r"tile size.h:1:\d+: error: .*first_mistake", failed["error"])
    save("tile size.h", "int tile = second_mistake;\n")
    assert "second_mistake" in watcher.next()["error"]
    watcher.stop()


def test_the_window_keeps_its_place_and_the_last_good_picture(script, open_window):
    window = open_window("run", "--watch", "--speed", "max", "--", PYTHON, "main.py", size=(1366, 768))
    window.wait_for("version 1 shown")
    window.wait_for("state Ended")
    window.wheel("func out", 2)
    window.rest()
    window.click("func out")
    element = window.wait_for(re.compile(r"out\(\d+, \d+\)")).text
    window.move((1, 1))
    box = window.wait_for("func out").box

    save("main.py", MAIN.replace("compute_root()", "compute_root("))
    error = window.wait_for("error of version 2")
    window.wait_for(re.compile("SyntaxError.*"), within=error)
    assert window.items("version 1 shown") and window.items("func out")

    save("main.py", MAIN.replace("compute_root()", "compute_at(out, y)"))
    window.wait_for("version 3 shown")
    window.wait_for(element)
    window.wait(lambda: [item.box for item in window.items("func out")] == [box], "the same zoom")
    assert window.items("output agrees") and not window.items("error of version 2") and not window.overlaps()
    assert stats(hlive_json("history", 3)["recording"])["ramp"]["realizations"] == 16

    window.click("Beside 1")
    window.wait_for("same output", within=window.wait_for("pane B"))
    save("main.py", MAIN.replace("compute_root()", "compute_at("))
    window.wait_for(re.compile("Version 4 failed: SyntaxError.*"))
    window.click("Back")

    window.click("version 1")
    window.wait_for("version 1 shown")
    window.click("Restore")
    wait_until(lambda: Path("main.py").read_text() == MAIN, "the first source")
    status, out, err = window.close()
    assert status == 0, err
    assert re.search(r"^ +3 .* agrees +\+ ramp.compute_at\(out, y\)$", out, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["profile", "--watch", "-p", "1"], 2, "--watch needs a program"),
        (["run", "--watch", "-o", "a.hlive", "--", "true"], 2, "-o does not go with --watch"),
        (["run", "--keep", "1G", "--", "true"], 2, "go with --watch"),
        (["run", "--watch-path", "nowhere", "--", "true"], 1, "cannot watch nowhere"),
        (["run", "--watch", "--", "./unbuilt"], 1, "cannot watch ./unbuilt"),
        (["gen", ROOT / "examples/blur_generator.py", "--watch", "--tune"], 2, "--watch does not go with --tune"),
    ],
)
def test_bad_usage_is_named_and_leaves_no_history(arguments, status, message):
    assert message in hlive(*arguments, status=status).stderr
    assert "there is no history" in hlive("history", status=1).stderr
