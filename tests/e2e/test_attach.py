"""Viewers of a running program: `ps`, `record -p`, `attach`, and both kinds of flow."""

import re
import signal

import pytest
import reference
from harness import HLIVE, PYTHON, SHIM, hlive, hlive_json, stats, wait_until
from live import (BEYOND_BUFFERS, STEPPER, ask, child, finish, info, is_quiet, packets, preloaded, read_line, recorder, run_dir, state, stop_recorder, summary, tell, viewer)  # fmt: skip


def test_ps_lists_preloaded_programs_and_clears_up_after_them(spawn):
    assert hlive_json("ps") == []
    assert "LD_PRELOAD" in hlive("ps").stderr
    program = preloaded(spawn)
    [row] = hlive_json("ps")
    assert (row["pid"], row["state"]) == (program.pid, "idle")
    assert "stepper" in row["command"] and row["mechanism"]
    assert str(program.pid) in hlive("ps").stdout
    assert run_dir().stat().st_mode & 0o777 == 0o700
    program.kill()
    program.wait()
    assert hlive_json("ps") == [] and not list(run_dir().iterdir())


def test_ps_says_what_a_mechanism_cannot_give(spawn):
    code = f"import ctypes, halide; ctypes.CDLL('{SHIM}').hlive_hook(); print('up', flush=True); input()"
    assert read_line(spawn(PYTHON, "-c", code).stdout) == "up"
    [row] = hlive_json("ps")
    assert "under way" in row["missing"] and row["missing"] in hlive("ps").stdout


def test_a_recorder_gets_exactly_what_came_while_it_was_attached(spawn):
    program = preloaded(spawn)
    recording = recorder(spawn, program.pid, "x.hltrace")
    assert state(program.pid) == "watched"
    assert all(path.stat().st_mode & 0o077 == 0 for path in run_dir().iterdir())
    ask(program, "run 3000")
    assert stop_recorder(recording) == ""
    wait_until(lambda: state(program.pid) == "idle", "the program to be idle")
    ask(program, "run 5")
    assert len(reference.read("x.hltrace")) == packets(3000)


def test_a_recorder_stops_after_its_duration(spawn):
    program = preloaded(spawn)
    ask(program, "loop 100", "looping")
    hlive("record", "-o", "x.hlive", "-p", program.pid, "--duration", "0.3")
    ask(program)
    found = info("x.hlive")
    assert found["packets"] > 0 and found["lost"] == 0 and found["complete"]


def test_a_recorder_ends_with_the_program_and_says_where_that_was(spawn):
    program = preloaded(spawn)
    recording = recorder(spawn, program.pid, "x.hlive")
    tell(program, "segv 20 6")
    assert "store source(5) = 105" in finish(recording)


def test_a_late_viewer_gets_tags_and_open_scopes(spawn):
    program = preloaded(spawn)
    ask(program, "hold 100 40", "holding")
    late = viewer(spawn, program.pid, "lossless")
    tell(late, "go")
    ask(program)
    seen = summary(late, leave=True)
    assert (seen["implied_begins"], seen["implied_tags"], seen["strays"], seen["open"]) == (4, 2, 0, 0)
    rows = stats("seen.hlive")
    assert (rows["source"]["stores"], rows["source"]["loads"], rows["source"]["min_coords"]) == (60, 100, [0])


def test_the_spool_of_a_late_viewer_holds_what_was_sent(spawn):
    program = preloaded(spawn)
    ask(program, "hold 100 40", "holding")
    viewers = [viewer(spawn, program.pid, "lossless", f"{spooled}.hlive", spooled=spooled) for spooled in (False, True)]
    for one in viewers:
        tell(one, "go")
    ask(program)
    ask(program, "run 30000")
    direct, spooled = (summary(one, leave=True) for one in viewers)
    assert direct == spooled and direct["packets"] > packets(30000)
    assert hlive("dump", "-t", "True.hlive").stdout == hlive("dump", "-t", "False.hlive").stdout


def test_viewers_come_and_go_beside_a_recording(spawn):
    recording = spawn(HLIVE, "record", "-o", "x.hlive", STEPPER)
    ask(recording, "hold 100 40", "holding")
    [row] = hlive_json("ps")
    first, second = viewer(spawn, row["pid"], "lossless", "1.hlive"), viewer(spawn, row["pid"], "never-block", "2.hlive")
    tell(first, "go")
    ask(recording)
    early = summary(first, leave=True)
    assert (early["implied_begins"], early["implied_tags"], early["strays"], early["lost"]) == (4, 2, 0, 0)
    ask(recording, "run 500")
    assert finish(recording) == ""
    assert info("x.hlive")["packets"] == packets(100, 500)
    tell(second, "go")
    assert summary(second)["packets"] == early["packets"] + packets(500)


def test_an_event_reaches_the_viewer_with_none_to_push_it(spawn):
    program = preloaded(spawn)
    watching = viewer(spawn, program.pid, "never-block")
    tell(watching, "go")
    for _ in range(3):
        ask(program, "run 1")
        assert read_line(watching.stdout) == "seen"


def test_a_paused_lossless_viewer_holds_the_program_beyond_the_time_limit(spawn):
    program = preloaded(spawn)
    paused = viewer(spawn, program.pid, "lossless", env={"HLIVE_TIMEOUT": 2})
    tell(program, f"run {BEYOND_BUFFERS}")
    assert is_quiet(program, 3)
    tell(paused, "go")
    assert read_line(program.stdout) == "done"
    seen = summary(paused, leave=True)
    assert (seen["packets"], seen["lost"]) == (packets(BEYOND_BUFFERS), 0)


@pytest.mark.parametrize("spooled", [False, True])
def test_a_slow_viewer_gets_exact_gaps_and_costs_the_others_nothing(spawn, spooled):
    program = preloaded(spawn)
    slow = viewer(spawn, program.pid, "never-block", spooled=spooled)
    recording = recorder(spawn, program.pid, "x.hlive")
    ask(program, f"run {BEYOND_BUFFERS}")
    ask(program, "hold 100 40", "holding")
    stop_recorder(recording)
    tell(slow, "go")
    ask(program)
    seen = summary(slow, leave=True)
    assert seen["lost"] > 0 and seen["packets"] + seen["lost"] == packets(BEYOND_BUFFERS, 100)
    assert (seen["strays"], seen["open"]) == (0, 0)
    assert info("seen.hlive")["lost"] == seen["lost"] and info("x.hlive")["lost"] == 0


def test_a_viewer_changes_the_filter(spawn):
    program = preloaded(spawn)
    watching = viewer(spawn, program.pid, "lossless")
    tell(watching, "doub*")
    ask(watching, "go", "filter --func doub*")
    ask(program, "run 100")
    seen = summary(watching, leave=True)
    assert (seen["packets"], seen["lost"]) == (packets(0) + 100, 0)


@pytest.mark.parametrize("way", ["relay", "gateway"])
def test_each_viewer_and_recording_has_its_own_filter(spawn, way):
    started = spawn(HLIVE, "record", "-o", "started.hlive", "--region", "0:50", STEPPER)
    ask(started, "run 100")
    target = child(started, "stepper")
    if way == "gateway":
        target = read_line(spawn(HLIVE, "serve", target).stdout)
    alike = recorder(spawn, target, "alike.hlive", "--region", "0:50")
    ask(started, "run 100")
    doubled = recorder(spawn, target, "doubled.hltrace", "--func", "doubled")
    corner = recorder(spawn, target, "corner.hlive", "--func", "source", "--region", "40:60")
    ask(started, "run 100")
    whole = recorder(spawn, target, "whole.hlive")
    ask(started, "run 100")
    assert [stop_recorder(one) for one in (whole, doubled, corner)] == [""] * 3
    ask(started, "run 100")
    assert stop_recorder(alike) == "" and finish(started) == ""

    def accesses(path):
        return re.findall(r"^(Load|Store) (\w+)\.0\((\d+)\) = (\d+)", hlive("dump", "-t", path).stdout, re.MULTILINE)

    run = accesses("whole.hlive")
    assert len(run) == 300
    for path, runs, kept, note in [
        ("started.hlive", 5, lambda func, x: x < 50, "--region 0:50"),
        ("alike.hlive", 4, lambda func, x: x < 50, "--region 0:50"),
        ("doubled.hltrace", 2, lambda func, x: func == "doubled", None),
        ("corner.hlive", 2, lambda func, x: func == "source" and 40 <= x < 60, "--func source --region 40:60"),
    ]:
        wanted = [access for access in run if kept(access[1], int(access[2]))] * runs
        assert accesses(path) == wanted, path
        about = info(path)
        assert (about["packets"], about["complete"]) == (packets(0) * runs + len(wanted), True)
        assert note is None or note in hlive("info", "-t", path).stdout


def test_a_viewer_with_unread_events_changes_its_filter_beside_others(spawn):
    program = preloaded(spawn)
    remote = recorder(spawn, read_line(spawn(HLIVE, "serve", program.pid).stdout), "remote.hlive", "--func", "source")
    whole = recorder(spawn, program.pid, "whole.hlive")
    watching = viewer(spawn, program.pid, "lossless")
    ask(program, "run 100")
    wait_until(lambda: hlive("dump", "-t", "whole.hlive", status=None).stdout.count("End pipeline"), "the first run")
    tell(watching, "doub*")
    ask(watching, "go", "seen")
    assert read_line(watching.stdout) == "filter --func doub*"
    ask(program, "run 100")
    seen = summary(watching, leave=True)
    assert (seen["packets"], seen["lost"], seen["strays"]) == (packets(100, 0) + 100, 0, 0)
    assert stop_recorder(whole) == "" and info("whole.hlive")["packets"] == packets(100, 100)
    assert stop_recorder(remote) == "" and info("remote.hlive")["packets"] == packets(0, 0) + 400


def test_a_filtered_viewer_that_falls_behind_catches_up(spawn):
    program = preloaded(spawn)
    whole = recorder(spawn, program.pid, "whole.hlive")
    watching = viewer(spawn, program.pid, "never-block")
    tell(watching, "source")
    ask(program, f"run {BEYOND_BUFFERS}")
    ask(program, f"run {BEYOND_BUFFERS}")
    tell(watching, "go")
    ask(program, "run 100")
    finish(program)
    seen = summary(watching)
    assert seen["gaps"] and (seen["strays"], seen["open"]) == (0, 0)
    assert "has ended" in finish(whole) and seen["packets"] + seen["lost"] < info("whole.hlive")["packets"]


def test_a_process_with_no_halide_is_called_so(spawn):
    program = spawn(PYTHON, "-c", f"import ctypes; ctypes.CDLL('{SHIM}').hlive_listen(); print('up', flush=True); input()")
    assert read_line(program.stdout) == "up"
    assert "no Halide yet" in hlive("ps").stdout
    assert "no Halide runtime" in hlive("record", "-o", "x.hlive", "-p", program.pid, "--duration", 0.01).stderr
    traced = preloaded(spawn)
    assert "no traced pipeline" in hlive("record", "-o", "x.hlive", "-p", traced.pid, "--duration", 0.01).stderr


def test_fifty_attaches_in_mid_pipeline(spawn):
    program = preloaded(spawn)
    ask(program, "loop 2000", "looping")
    for turn in range(50):
        watching = viewer(spawn, program.pid, "lossless" if turn % 2 else "never-block")
        ask(watching, "go", "seen")
        if turn % 5 == 0:
            watching.send_signal(signal.SIGKILL)
            watching.wait()
        else:
            assert summary(watching, leave=True)["strays"] == 0
    ask(program)
    finish(program)
    wait_until(lambda: hlive_json("ps") == [] and not list(run_dir().iterdir()), "the run directory to be empty")


def test_attach_with_no_operand_offers_what_ps_finds(spawn):
    assert "no running program" in hlive("attach", status=1).stderr
    program = preloaded(spawn)
    assert f"hlive attach {program.pid}" in hlive("attach", status=2).stderr
    assert "hlive record" in hlive("attach", program.pid, status=1).stderr


def test_a_missing_process_leaves_an_older_recording(spawn):
    gone = spawn("true")
    gone.wait()
    hlive("record", "-o", "x.hlive", STEPPER, "run 5")
    assert f"no process {gone.pid}" in hlive("record", "-o", "x.hlive", "-p", gone.pid, status=1).stderr
    assert info("x.hlive")["packets"] == packets(5)
