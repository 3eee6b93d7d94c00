"""`hlive run` and `hlive attach` in the real window: what they do to the program."""

import os
import re
import signal

import pytest
from harness import BUILD, HLIVE, PROGRAMS, hlive, hlive_json, wait_until
from live import BEYOND_BUFFERS, STEPPER, ask, finish, info, is_quiet, packets, preloaded, read_line, state, tell
from window_driver import Window, open_window, x_server  # noqa: F401 (fixtures)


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


def test_a_signal_that_comes_before_the_window_has_opened_closes_it_too(x_server):
    hlive("run", "--", "sh", "-c", "kill $PPID; exit 3", env={"DISPLAY": x_server(640, 400)}, status=3)


def test_a_hang_up_closes_the_window(open_window):
    window = open_window("run", "--", STEPPER)
    window.process.send_signal(signal.SIGHUP)
    assert window.process.wait(60) == 128 + signal.SIGHUP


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


@pytest.mark.skipif(not (BUILD / "hlive-window.so").exists(), reason="this build has no window")
def test_a_program_is_chosen_at_a_terminal_and_filtered_from_the_window(x_server, spawn, tmp_path):
    program, other = preloaded(spawn), preloaded(spawn)
    keyboard, terminal = os.openpty()
    os.write(keyboard, f" {program.pid} \n".encode())
    display, frame = x_server(1280, 720), tmp_path / "frame.json"
    settings = {"DISPLAY": display, "HLIVE_TEST_FRAME": frame, "HLIVE_TEST_SIZE": "1280x720", "SDL_VIDEODRIVER": None}
    process = spawn(HLIVE, "attach", "--speed", "max", stdin=terminal, env=settings)
    window = Window(process, display, frame)
    os.close(terminal)
    os.close(keyboard)
    ask(program, "run 50")
    window.wait_position(packets(50))
    window.wait_for(hlive_json("ps")[0]["mechanism"])
    assert (state(program.pid), state(other.pid)) == ("watched", "idle")

    window.click("Filter")
    window.type("source\t0:10\n")
    window.wait_for("--func source --region 0:10")
    ask(program, "run 50")
    window.wait_position(packets(50, 0) + 20)
    status, _, errors = window.close()
    assert status == 0 and str(other.pid) in errors and "Attach to" in errors
