"""`hlive run` and `hlive attach` in the real window: what they do to the program."""

import re
import signal

from harness import PROGRAMS, wait_until
from live import BEYOND_BUFFERS, STEPPER, ask, finish, info, is_quiet, packets, preloaded, read_line, state, tell
from window_driver import open_window, x_server  # noqa: F401 (fixtures)


def test_closing_a_paused_window_lets_the_program_and_the_recording_finish(open_window):
    window = open_window("run", "--paused", "-o", "x.hlive", "--", STEPPER, f"run {BEYOND_BUFFERS}")
    assert is_quiet(window.process, 1)
    assert window.close() == (0, "done\n", "")
    assert info("x.hlive")["packets"] == packets(BEYOND_BUFFERS)


def test_a_crash_is_reported_while_the_window_is_open(open_window):
    window = open_window("run", "--speed", "max", "--", STEPPER, "segv 100 40")
    assert "SIGSEGV" in read_line(window.process.stderr)
    window.wait_position(6 + 40)
    assert window.close()[0] == 139


def test_a_signal_closes_the_window_and_reaches_the_program(open_window):
    window = open_window("run", "-o", "x.hlive", "--", STEPPER)
    ask(window.process, "hold 100 40", "holding")
    window.process.send_signal(signal.SIGTERM)
    window.process.wait(60)
    assert "SIGTERM" in finish(window.process, 143)
    assert info("x.hlive")["complete"]


def test_measure_shows_the_profile_of_an_untraced_run(open_window):
    window = open_window("run", "--measure", "--speed", "max", "--", PROGRAMS / "cases", "blur_root")
    window.click("Profile")
    window.wait_for(re.compile("halide_malloc|.*[Pp]eak.*"))
    assert window.close() == (0, "", "hlive: measuring an untraced run first\n")


def test_a_breakpoint_holds_an_attached_program_until_the_window_closes(open_window, spawn):
    program = preloaded(spawn)
    window = open_window("attach", "--lossless", "--speed", "max", "--break", "store:source:9", program.pid)
    tell(program, f"run {BEYOND_BUFFERS}")
    window.wait_position(6 + 10)
    assert is_quiet(program, 1)
    assert window.close()[0] == 0
    assert read_line(program.stdout) == "done"
    wait_until(lambda: state(program.pid) == "idle", "the program to be idle")
