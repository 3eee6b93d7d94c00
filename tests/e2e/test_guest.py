"""The shim as a guest: whatever the program does, it is unharmed, and every event is recorded or counted."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
import reference
from harness import HLIVE, PROGRAMS, SHIM, hlive, hlive_json, run, wait_until
from live import left_behind
from live import packets as packets_of_run

GUEST = PROGRAMS / "guest"
TINY = {"HLIVE_RING_KB": 16}
BARE = {"LD_PRELOAD": SHIM, "HL_TRACE_FILE": "out.hltrace"}


def record(*arguments, options=(), output="out.hltrace", **more):
    return hlive("record", "-o", output, *options, "--", GUEST, *arguments, **more)


def sizes_of_runs(path="out.hltrace"):
    """For each run, the elements of its output that were stored."""
    packets = reference.read(path)
    stores = Counter(
        stack[-1].id for p, stack in reference.with_stacks(packets) if p.kind == "store" and p.func == "doubled"
    )
    assert len(packets) == sum(packets_of_run(size) for size in stores.values())
    return sorted(stores.values())


@pytest.mark.parametrize(("how", "status"), [("_exit", 3), ("abort", 134), ("segv", 139), ("kill", 137)])
def test_a_death_among_four_tasks_keeps_every_event_of_each(how, status):
    record(how, 3000, options=["--layout", 24], env=TINY, status=status)
    packets = reference.read("out.hltrace")
    assert reference.counts(packets[: packets_of_run(3000)])["end_pipeline"] == 1
    last_run = packets[packets_of_run(3000) :]
    assert sorted(p.coords[0] for p in last_run if p.is_access) == [x for x in range(32) if x % 8 < 5]
    assert len(reference.task_threads(last_run)) == 4
    wait_until(lambda: not left_behind(), "the relay to clear up")


def test_exit_in_mid_pipeline_leaves_a_whole_bare_trace_file():
    run(GUEST, "exit", 5000, env=BARE, status=3)
    assert [p.coords[0] for p in reference.read("out.hltrace") if p.is_access] == list(range(2500))


def test_both_sides_of_a_fork_are_traced():
    record("fork", 2000, env=TINY)
    assert sizes_of_runs() == [10, 2000, 2001]


def test_a_child_is_traced_before_and_after_exec():
    record("exec")
    assert sizes_of_runs() == [10, 20, 30, 40]


def test_a_child_forked_in_mid_pipeline_finishes_the_run_as_its_own():
    record("fork_inside", 10, output="out.hlive")
    hlive("convert", "out.hlive", "out.hltrace")
    packets = reference.read("out.hltrace")
    stores = Counter(p.func for p in packets if p.kind == "store")
    assert stores == {"source": 15, "doubled": 20}
    assert hlive_json("info", "-t", "out.hlive")["runs"] == 2


def test_a_forked_child_appends_to_the_bare_trace_file_and_no_relay_is_a_child():
    run(GUEST, "fork", 50, env=BARE)
    counts = reference.counts(reference.read("out.hltrace"))
    assert (counts["end_pipeline"], counts["load"]) == (3, 10 + 50 + 51)


@pytest.mark.parametrize("bare", [False, True])
def test_a_daemon_may_close_and_reuse_every_descriptor(bare):
    if bare:
        run(GUEST, "daemon", 3000, env=BARE | TINY)
    else:
        record("daemon", 3000, env=TINY)
    assert sizes_of_runs() == [3000, 3000]
    assert Path("decoy").read_bytes() == b""


@pytest.mark.parametrize("bare", [False, True])
def test_a_pipeline_in_a_library_destructor_is_recorded(bare):
    if bare:
        run(GUEST, "destructor", 7, env=BARE)
    else:
        record("destructor", 7)
    assert sizes_of_runs() == [7, 10]


def test_a_timer_signal_each_millisecond_loses_nothing():
    runs = int(record("timer", 4000, output="out.hlive", env=TINY).stdout)
    rows = {row["name"]: row for row in hlive_json("stats", "-t", "out.hlive")}
    assert sum(row["stores"] for name, row in rows.items() if name.endswith("doubled")) == runs * 4000
    assert hlive_json("info", "-t", "out.hlive")["lost"] == 0


@pytest.mark.parametrize("how", ["recorded", "bare", "idle", "nowhere"])
def test_errno_is_preserved(how):
    if how == "recorded":
        record("errno", 20000, output="out.hlive", env=TINY)
        assert hlive_json("info", "-t", "out.hlive")["packets"] == packets_of_run(20000)
    else:
        extra = {"bare": BARE | TINY, "idle": {}, "nowhere": {"HLIVE_SESSION": "/nowhere/0.session"}}[how]
        assert run(GUEST, "errno", 20000, env={"LD_PRELOAD": SHIM, **extra}).stdout == ""


@pytest.mark.plain_only
def test_names_stay_right_while_jit_code_is_freed_and_recompiled_a_thousand_times():
    hlive("record", "-o", "out.hltrace", "--", PROGRAMS / "cases", "recompiled", 1, 1000, timeout=900)
    packets = reference.read("out.hltrace")
    # Halide adds a suffix to a name whose hash it has seen before.
    stores = [(p.func.split("$")[0], int.from_bytes(p.value, "little")) for p in packets if p.is_access]
    assert stores == [(f"f_{number}_", number) for number in range(1000)]


def test_ten_thousand_short_threads_give_exact_counts_in_flat_memory():
    early, late = map(int, record("threads", 10000, output="out.hlive", env={"HLIVE_MAX_THREADS": 1}).stdout.split())
    info = hlive_json("info", "-t", "out.hlive")
    assert (info["packets"], info["lost"], info["runs"]) == (10000 * packets_of_run(2), 0, 10000)
    assert info["threads"] > 5000  # The system may give a thread id out again.
    assert late - early < 256


def test_sixty_four_threads_at_once_on_tiny_rings_give_exact_counts():
    record("crowd", 3000, output="out.hlive", env=TINY)
    info = hlive_json("info", "-t", "out.hlive")
    assert (info["packets"], info["lost"], info["threads"]) == (64 * packets_of_run(3000), 0, 64)


def test_threads_beyond_the_limit_are_counted_and_the_limit_is_named():
    result = record("crowd", 10, output="out.hlive", env={"HLIVE_MAX_THREADS": 8}, status=1)
    assert "HLIVE_MAX_THREADS" in result.stderr
    info = hlive_json("info", "-t", "out.hlive")
    assert info["lost"] > 0
    assert info["packets"] + info["lost"] == 64 * packets_of_run(10)


def test_filters_drop_only_loads_and_stores_and_lose_nothing():
    record("parallel", 64, options=["--func", "*_sou?ce", "--region", "10:20"])
    packets = reference.read("out.hltrace")
    kept = sorted((p.kind, p.func, *p.coords) for p in packets if p.is_access)
    assert kept == [(kind, "row_source", x) for kind in ("load", "store") for x in range(10, 20)]
    assert reference.counts(packets)["produce"] == 1 + 8


def test_a_process_that_may_write_no_large_file_is_traced():
    hlive("record", "-o", "out.hltrace", "--", "sh", "-c", 'ulimit -f 8; exec "$0" run 5000', GUEST)
    assert sizes_of_runs() == [5000]


def test_rationed_address_space_gets_smaller_rings():
    hlive("record", "-o", "out.hltrace", "--", "sh", "-c", 'ulimit -v 200000; exec "$0" run 5000', GUEST)
    assert sizes_of_runs() == [5000]


def test_shared_memory_that_fills_up_harms_nobody():
    if not shutil.which("unshare") or run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("a small file system needs a mount namespace")
    script = 'mount -t tmpfs -o size=600k,mode=700 none "$XDG_RUNTIME_DIR" && exec "$@"'
    result = run("unshare", "-rm", "sh", "-c", script, "sh", HLIVE, "record", "-o", "out.hlive", "--", GUEST, "crowd", 9000, status=1)  # fmt: skip
    assert "no room for shared memory" in result.stderr
    info = hlive_json("info", "-t", "out.hlive")
    assert info["packets"] >= packets_of_run(9000)
    assert info["packets"] + info["lost"] == 64 * packets_of_run(9000)


def test_without_its_relay_the_shim_leaves_the_trace_file_to_halide():
    lonely = shutil.copy(SHIM, "libhlive.so")
    run(GUEST, "run", 9, env=BARE | {"LD_PRELOAD": Path(lonely).resolve()})
    assert sizes_of_runs() == [9]


def test_unwatched_programs_leave_nothing_behind():
    run("sh", "-c", "cat /dev/null", env={"LD_PRELOAD": SHIM})
    assert os.listdir(os.environ["XDG_RUNTIME_DIR"]) == []
    run(GUEST, "kill", 1, env={"LD_PRELOAD": SHIM}, status=-9)
    assert len(left_behind()) == 1
    assert run(GUEST, "parallel", 64, env={"LD_PRELOAD": SHIM}).stdout == ""
    assert left_behind() == []


def test_marks_are_recorded_and_a_pause_leaves_out_what_it_covers():
    hlive("record", "-o", "out.hlive", "--", PROGRAMS / "marks")
    hlive("convert", "out.hlive", "out.hltrace")
    assert sizes_of_runs() == [1, 3]
    hlive("convert", "out.hlive", "out.json")
    names = [event.get("name", "") for event in json.loads(Path("out.json").read_text())["traceEvents"]]
    assert [name for name in names if name.startswith("frame")] == ["frame 1", "frame 3"]


def test_a_program_can_have_just_one_stretch_of_itself_recorded(spawn):
    program = spawn(PROGRAMS / "marks", "listen")
    assert program.stdout.readline() == "listening\n"
    hlive("record", "-o", "out.hltrace", "-p", program.pid)
    assert sizes_of_runs() == [4]
    program.communicate("\n")
    assert program.returncode == 0
