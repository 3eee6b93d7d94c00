"""The command line, as a newcomer types it."""

import os
import pty
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, SHIM, hlive
from live import STEPPER


def commands():
    return re.findall(r"^  ([a-z]+)  +[A-Z]", hlive("--help").stdout, re.MULTILINE)


def test_help_fits_in_100_columns():
    assert len(commands()) >= 18
    for command in commands():
        assert [line for line in hlive(command, "--help").stdout.splitlines() if len(line) > 100] == []


def test_the_manual_has_every_command():
    assert re.findall(r"^\| `hlive ([a-z]+)", (ROOT / "docs" / "commands.md").read_text(), re.MULTILINE) == commands()


def test_a_recording_needs_no_option(trace):
    path = trace("halide22/diamond")
    for command, *rest in (["list"], ["stats", "-f", "a"], ["dot"], ["info"], ["dump"], ["report", "--json"]):
        assert hlive(command, path, *rest).stdout == hlive(command, "-t", path, *rest).stdout != ""
    hlive("snapshot", "-f", "a", path, "a.json")
    assert Path("a.json").read_text().startswith("[")
    assert "values/a.npy" in hlive("snapshot", path, "values/").stdout
    assert "cannot open absent.hlive.gz" in hlive("absent.hlive.gz", status=1).stderr
    assert "cannot start" in hlive("report", "--", path, status=1).stderr


@pytest.mark.parametrize(
    "name, mode, advice",
    [("app", 0o755, "./app"), ("a.py", 0o644, "python3 a.py"), ("a.cpp", 0o644, "hlive gen"), ("a.hlive", 0o644, "hlive replay")],
)
def test_what_cannot_be_started_gets_advice(name, mode, advice):
    Path(name).touch(mode)
    errors = hlive("record", "-o", "x.hlive", name, status=1).stderr
    assert advice in errors and "No such file" not in errors
    if name != "a.hlive":
        assert advice in hlive("profile", name, status=1).stderr


def test_options_after_the_program_are_explained():
    assert "before the program" in hlive("record", "true", "-o", "x.hlive", status=2).stderr


def test_ps_gives_the_path_to_preload():
    assert f"LD_PRELOAD={SHIM}" in hlive("ps").stderr


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    try:
        hlive(*arguments, stdout=theirs, stderr=theirs)
        os.write(theirs, b"end")
        said = b""
        while not said.endswith(b"end"):
            said += os.read(ours, 1 << 16)
        return said.decode()
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_program_that_shows_only_tasks_is_told_how_to_trace():
    untraced = [PROGRAMS / "deploy" / "aot", "untraced"]
    assert "target=host-trace_all" in on_a_terminal("record", "-o", "tasks.hlive", *untraced)
    assert "trace_all" not in on_a_terminal("record", "-o", "x.hlive", "--trace", "none", *untraced)
    assert "trace_all" not in on_a_terminal("record", "-o", "x.hlive", STEPPER, "run 1")
    report = hlive("report", "tasks.hlive").stdout
    assert "No Func was traced" in report and "No findings" not in report


def test_a_hunt_among_no_events_gives_no_all_clear():
    errors = hlive("record", "--break", "nan", STEPPER).stderr
    assert "no events" in errors and "no event met" not in errors


def test_record_keeps_a_profile_for_diff():
    """The script stands in for a JIT program, which takes a second to compile."""
    Path("printed").write_text(
        "chain\n total time: 20 ms  samples: 20  runs: 1  time/run: 20 ms\n"
        " heap allocations: 0  peak heap usage: 0 bytes\n  doubled:                20.000ms   (100%)\n"
    )
    script = 'case $HL_JIT_TARGET in *-profile) cat printed ;; *) "$0" "run 9" ;; esac'
    hlive("record", "-o", "a.hlive", "--measure", "sh", "-c", script, STEPPER)
    timed = hlive("diff", "a.hlive", "a.hlive").stdout
    assert timed.startswith("Measured time: 20.0 ms in A") and "--measure" not in timed
    Path("a.hlive.profile").unlink()
    assert "record --measure" in hlive("diff", "a.hlive", "a.hlive").stdout
    assert "-o FILE" in hlive("record", "--measure", "--break", "nan", "true", status=2).stderr
    assert "gave no profile" in hlive("record", "-o", "b.hlive", "--measure", STEPPER, "run 1", status=1).stderr
