"""`hlive report`: figures with known answers, and findings that follow from them."""

import json
import os
import re
import select
import signal
import struct
import time

import pytest
import reference
import synthetic
from harness import (
    BUILD,
    HLIVE,
    PROGRAMS,
    PYTHON,
    TIMEOUT,
    expected,
    fixture_names,
    fixture_path,
    hlive,
    hlive_json,
    stats,
)
from reference import Packet
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

VERSIONS = ["halide14", "halide22"]


class Report:
    def __init__(self, *arguments):
        self.all = json.loads(hlive("report", "--json", *arguments).stdout)
        self.funcs = {row["name"]: row for row in self.all["funcs"]}
        self.findings = [(finding["kind"], finding["func"]) for finding in self.all["findings"]]
        self.kinds = {kind for kind, _ in self.findings}
        self.notes = " ".join(self.all["notes"])

    def message(self, kind, func):
        return self.all["findings"][self.findings.index((kind, func))]["message"]


def pipeline(mode):
    return Report("--", PROGRAMS / "schedules", mode)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "case, ratio",
    [("blur_root", 1), ("blur_sliding", 1), ("blur_rows", 3072 / 1088), ("blur_tiled", 1280 / 1088),
     ("blur_parallel", 1280 / 1088), ("appended", 1)],
)  # fmt: skip
def test_recompute_ratio(trace, version, case, ratio):
    report = Report("-t", trace(f"{version}/{case}"))
    assert max(row["recompute_ratio"] or 0 for row in report.funcs.values() if row["name"] != "d") == ratio
    assert (("recompute", "blur_x") in report.findings) == (case == "blur_rows")


@pytest.mark.parametrize("case", ["twice", "redundant", "parallel_then_serial"])
def test_a_second_run_or_stage_is_no_recomputation(trace, case):
    assert Report("-t", trace(f"halide22/{case}")).funcs["f"]["recompute_ratio"] == 1


def test_overlapping_productions_with_update_stages_count_once_each(tmp_path):
    def store(scope):
        return Packet("store", "f", parent=scope, coords=(0,), value=struct.pack("<i", scope))

    packets = [Packet("begin_pipeline", "p", id=1)]
    packets += [Packet("produce", "f", id=scope, parent=1, coords=(0, 1)) for scope in (2, 3)]
    (tmp_path / "t.hltrace").write_bytes(reference.write(packets + [store(2), store(3), store(2), store(3)]))
    assert Report("-t", "t.hltrace").funcs["f"]["recompute_ratio"] == 2


@pytest.mark.parametrize("name", [n for n in fixture_names() if n.split("/")[1] not in ("concurrent", "pipeline_only")])
def test_agrees_with_the_known_figures(trace, name):
    known, report = expected(name), Report("-t", trace(name))
    for func, figures in known["funcs"].items():
        row = report.funcs[func]
        assert (row["loads"] or 0, row["stores"]) == (figures["loads"], figures["stores"])
        if report.all["runs"] == 1 and figures["stores"] and "load" in known["events"]:
            assert row["elements_stored"] == figures["elements_stored"]
            assert row["redundant_stores"] == figures["redundant_stores"]
            assert row["nan_stores"] == figures["nan_stores"] and row["inf_stores"] == figures["inf_stores"]
            assert row["elements_never_loaded"] == (figures["elements_never_loaded"] if row["role"] == "stage" else 0)
    assert len(report.findings) <= 8


@pytest.mark.parametrize("version", VERSIONS)
def test_waste_is_found_in_the_func_that_has_it(trace, version):
    unused = Report("-t", trace(f"{version}/unused"))
    assert (unused.funcs["f"]["elements_never_loaded"], unused.funcs["f"]["elements_stored"]) == (161, 225)
    assert ("unused", "f") in unused.findings and ("unused", "g") not in unused.findings
    assert ("redundant_stores", "f") in Report("-t", trace(f"{version}/redundant")).findings
    assert Report("-t", trace(f"{version}/nan_inf")).findings[:2] == [("nan", "root"), ("nan", "ratio")]


def test_loads_a_store_and_vector_share(trace):
    assert Report("-t", trace("halide14/blur_inline")).funcs["blur_y"]["loads_per_store"] == 9
    parallel = Report("-t", trace("halide22/blur_parallel"))
    row = parallel.funcs["blur_y"]
    assert (row["loads_per_store"], row["vector_share"], row["serial_share"]) == (3, 1, 0)
    assert (row["tasks"], row["threads"], row["imbalance"]) == (4, 2, 1)
    assert parallel.findings == []


def exact_locality(packets, func):
    """The peak bytes in use and the reuse distances of one Func's loads, the slow way."""
    recent, distances, spans, last = [], {}, [], {}
    for now, p in enumerate(packets):
        for coords, _ in p.by_lane() if p.is_access else []:
            key = (p.func, coords)
            if p.kind == "load" and p.func == func and key in last:
                below = 2 ** (2 * recent[::-1].index(key)).bit_length()
                distances[below] = distances.get(below, 0) + 1
                spans += [(last[key], 2), (now, -2)]
            if key in last:
                recent.remove(key)
            recent.append(key)
            last[key] = now
    peak = in_use = 0
    for _, change in sorted(spans):
        in_use += change
        peak = max(peak, in_use)
    return peak, distances


@pytest.mark.parametrize("case", ["blur_root", "blur_sliding", "blur_tiled"])
def test_locality_of_a_small_trace_is_exact(trace, case):
    path = trace(f"halide22/{case}")
    row = Report("-t", path).funcs["blur_x"]
    measured = {step["below_bytes"]: step["loads"] for step in row["reuse_distances"]}
    assert (row["bytes_in_use"], measured) == exact_locality(reference.read(path), "blur_x")


def test_says_what_the_trace_cannot_tell(trace):
    stores = Report("-t", trace("halide22/stores_only"))
    assert "no loads" in stores.notes and stores.funcs["blur_x"]["loads_per_store"] is None
    assert not stores.kinds & {"unused", "redundant_stores", "locality"}
    old = Report("-t", trace("halide14/blur_root"))
    assert "cannot show parallel tasks" in old.notes and old.funcs["blur_y"]["serial_share"] is None
    assert "serial" not in old.kinds


def test_what_a_cut_run_had_still_to_read_is_not_called_unused(trace):
    path = trace("halide22/blur_root")
    assert "does not end" not in Report("-t", path).notes
    packets = reference.read(path)
    first_of_blur_y = next(n for n, p in enumerate(packets) if p.kind == "store" and p.func == "blur_y")
    path.write_bytes(reference.write(packets[: first_of_blur_y + 100]))
    report = Report("-t", path)
    assert "unused" not in report.kinds and "does not end" in report.notes


def test_reductions_histograms_and_outputs_are_no_waste():
    report = pipeline("reductions")
    assert set(report.funcs) >= {"histogram", "total", "out"}
    assert report.funcs["minimum"]["inf_stores"] == 1
    assert not report.kinds & {"recompute", "unused", "redundant_stores", "inlining", "nan"}


def test_a_program_streams_and_its_faults_are_named():
    inlined = pipeline("inlined")
    assert inlined.funcs["out"]["loads_per_store"] == 49
    assert {("inlining", "out"), ("scalar", "out"), ("serial", "out")} == set(inlined.findings)
    assert "compute_root()" in next(f["message"] for f in inlined.all["findings"] if f["kind"] == "inlining")
    lopsided = pipeline("lopsided")
    assert lopsided.funcs["out"]["imbalance"] > 1.5 and ("imbalance", "out") in lopsided.findings


def test_a_root_stage_beyond_the_cache_is_a_finding_ranked_by_time():
    report = Report("--measure", BUILD / "hlive-demo", "root-parallel", "1024x1024")
    row = report.funcs["blur_x"]
    assert row["bytes_in_use"] == pytest.approx(1024 * 1028 * 3 * 2, rel=0.001)
    assert (("locality", "blur_x") in report.findings) == (report.all["cache_bytes"][1] < row["bytes_in_use"])
    assert row["allocations"] == 1 and row["allocated_bytes"] >= row["bytes_in_use"]


def test_a_profile_adds_times(trace):
    profile = fixture_path("halide22/camera_pipe.profile.json")
    report = Report("-t", trace("halide22/camera_pipe"), "--profile", profile)
    assert 0.5 < sum(row["time_share"] or 0 for row in report.funcs.values()) <= 1
    assert report.funcs["f28"]["allocations"] == 61


@pytest.mark.parametrize("samples", [1, 100])
def test_a_profile_of_too_few_samples_hides_no_finding(trace, tmp_path, samples):
    (tmp_path / "profile").write_text(
        f"blur_y\n total time: {samples} ms  samples: {samples}  runs: 1  time/run: {samples} ms\n"
        " heap allocations: 0  peak heap usage: 0 bytes\n"
        f"  blur_y:                {samples}.000ms   (100%)\n  blur_x:                0.000ms   (0%)\n"
    )
    report = Report("-t", trace("halide22/blur_rows"), "--profile", "profile")
    assert (("recompute", "blur_x") in report.findings) == ("only 1 sample," in report.notes) == (samples == 1)


def test_the_table_is_for_people(trace):
    text = hlive("report", "-t", trace("halide22/blur_rows")).stdout
    assert "2.82" in text and "recompute: blur_x" in text and "storage order" in text
    assert max(len(line) for line in text.splitlines()) <= 100


def test_a_memory_budget_is_kept_and_said(trace):
    assert "memory budget" in Report("-t", trace("halide22/blur_root"), "--memory", "1K").notes


def test_bad_usage_and_silent_programs(trace):
    assert "either" in hlive("report", status=2).stderr
    assert "--profile" in hlive("report", "-t", trace("halide22/diamond"), "--measure", status=2).stderr
    assert hlive("report", "--", "true", status=1).stdout == ""
    assert hlive_json("report", "-t", trace("halide22/pipeline_only"))["funcs"] == []


def test_the_window_has_the_same_findings_and_every_column(open_window, trace):
    path = trace("halide22/blur_rows")
    window = open_window("replay", path, "--speed", "max")
    window.wait_for("state Ended")
    window.click("Report")
    panel = window.wait_for("panel Report")
    window.wait_for("Findings", panel)
    window.rest()
    titles = [item.text for item in window.items(re.compile(r"\d\. \w+"), panel)]
    assert len(titles) > 2 and window.overlaps() == []
    assert titles == [f"{n + 1}. {kind}" for n, (kind, _) in enumerate(Report("-t", path).findings)][: len(titles)]
    window.click(window.wait_for("blur_x", panel))
    window.wait_for("legend blur_x grayscale")

    window.click("Work")
    window.wait_for("2.82", panel)
    seen = set(window.texts(panel))
    while window.items("More columns"):
        window.click("More columns")
        window.rest()
        seen |= set(window.texts(panel))
    assert seen >= {"Stores", "Recompute", "Loads/store", "Never read", "Redundant", "Vector"}
    window.click("First columns")
    window.wait_for("2.82", panel)


def test_cache_shares_are_of_all_loads():
    made = synthetic.Trace()
    with made.run(), made.scope("produce", "out"):
        for x in [*range(90), *range(10)]:
            made.load("input", (x,))
            made.store("out", (x,), len(made.packets))
    row = Report("-t", made.save()).funcs["input"]
    assert (row["l1_share"], row["l2_share"], row["first_touch_share"]) == (0.1, 0, 0.9)


@pytest.mark.parametrize("caches, is_found", [(1 / 64, False), (2, True)])
def test_locality_is_a_finding_only_for_a_func_that_is_itself_too_large(caches, is_found):
    made = synthetic.Trace()
    cache = Report("-t", one_loop([1])).all["cache_bytes"][1]

    def sweep(kind, func, size):
        for start in range(0, int(size) // 8, 2048):
            made.access(kind, func, [(start + x,) for x in range(2048)], range(2048), letter="q")

    with made.run():
        with made.scope("produce", "table"):
            sweep("store", "table", caches * cache)
        with made.scope("consume", "table"), made.scope("produce", "out"):
            sweep("load", "input", 0 if is_found else 2 * cache)
            sweep("load", "table", caches * cache)
            made.store("out", (0,))
    report = Report("-t", made.save())
    assert report.funcs["table"]["l3_share"] + report.funcs["table"]["memory_share"] > 0.9
    assert (("locality", "table") in report.findings) == is_found


def add_loop(made, sizes, threads=2, func="f"):
    """A parallel loop whose tasks make so many stores each."""
    for y, size in enumerate(sizes):
        with made.scope("begin_parallel_task", func, (0, len(sizes)), thread=1 + y % threads):
            for x in range(size):
                made.store(func, (x, y), len(made.packets))


def one_loop(sizes, threads=2, packets=None):
    made = synthetic.Trace()
    with made.run(), made.scope("produce", "f"):
        add_loop(made, sizes, threads)
    made.packets = made.packets[:packets]
    return made.save()


@pytest.mark.parametrize(
    "sizes, threads, imbalance, idle, advice",
    [([8, 8, 8], 2, 4 / 3, 0.25, "3 tasks for 2 threads"), ([8] * 4, 2, 1, 0, None), ([8] * 3, 3, 1, 0, None),
     ([8] * 5, 4, 1.6, 0.375, "5 tasks for 4 threads"), ([8] * 33, 2, 34 / 33, 1 / 34, None),
     ([16, 8, 8], 2, 1.5, 0, "largest task"), ([8], 1, 1, 0, None)],
)  # fmt: skip
def test_tasks_that_do_not_fill_the_threads_show_as_idle_time(sizes, threads, imbalance, idle, advice):
    report = Report("-t", one_loop(sizes, threads))
    for figures in report.funcs["f"], report.all["totals"]:
        assert (figures["imbalance"], figures["idle_share"]) == pytest.approx((imbalance, idle))
    assert advice in report.message("imbalance", "f") if advice else "imbalance" not in report.kinds


@pytest.mark.parametrize("packets, tasks", [(2 + 5, 0), (2 + 10, 1), (2 + 10 + 2, 1), (2 + 30 + 2, 3)])
def test_a_loop_that_is_cut_short_says_nothing_of_balance(packets, tasks):
    report = Report("-t", one_loop([8] * 4, packets=packets))
    row = report.funcs["f"]
    assert (row["tasks"], row["imbalance"], row["idle_share"], row["serial_share"]) == (tasks, None, None, 0)
    assert not report.kinds & {"imbalance", "serial"}


def test_the_whole_loops_of_a_run_that_is_cut_short_still_count():
    made = synthetic.Trace()
    with made.run(), made.scope("produce", "f"):
        add_loop(made, [8] * 4)
        add_loop(made, [8] * 2)
    del made.packets[-10:]
    row = Report("-t", made.save()).funcs["f"]
    assert (row["tasks"], row["imbalance"], row["idle_share"]) == (5, 1, 0)


@pytest.mark.parametrize("other_runs", [0, 1, 3])
def test_advice_on_a_serial_func_does_not_depend_on_other_pipelines(other_runs):
    made = synthetic.Trace()
    with made.run("one_task"), made.scope("produce", "f"):
        add_loop(made, [20])
    with made.run("two_stages"), made.scope("produce", "g"):
        add_loop(made, [1] * (2 + other_runs), func="g")
        for x in range(20):
            made.store("g", (x, 0), -1 - x)
    for _ in range(other_runs):
        with made.run("other"):
            pass
    report = Report("-t", made.save())
    assert "has one task" in report.message("serial", "f")
    assert "give the others parallel()" in report.message("serial", "g")


@pytest.mark.parametrize("cut", ["p", "other"])
def test_only_its_own_unfinished_runs_excuse_a_func_that_is_not_read(cut):
    made = synthetic.Trace()
    for name in ["other"] * 20 + ["p"] if cut == "p" else ["p", "other"]:
        with made.run(name):
            if name == "p":
                with made.scope("produce", "f"):
                    made.access("store", "f", [(x,) for x in range(8)], range(8))
                with made.scope("produce", "g"):
                    made.load("f", (0,))
                    made.store("g", (0,))
    made.packets.pop()
    assert (("unused", "f") in Report("-t", made.save()).findings) == (cut == "other")


def test_stats_and_report_each_say_how_they_count_runs(trace):
    twice, once = trace("halide22/twice"), trace("halide22/diamond")
    assert (stats(twice)["g"]["elements_stored"], Report("-t", twice).funcs["g"]["elements_stored"]) == (80, 112)
    for command, words in ("stats", "keeps its state through all runs"), ("report", "start anew with each run"):
        assert words in hlive(command, "-t", twice).stdout and words not in hlive(command, "-t", once).stdout


@pytest.mark.parametrize("again", [None, "when told", "at once"])
def test_ctrl_c_gives_the_report_before_the_program_heeds_it(spawn, again):
    # As within `realize`, the signal has no effect on the program until it goes on.
    program = (
        "import halide as hl, signal, sys; signal.signal(signal.SIGINT, lambda *_: None)\n"
        "x = hl.Var('x'); f = hl.Func('f'); f[x] = x\n"
        "f.realize([4000000]); print('waiting', file=sys.stderr, flush=True); sys.stdin.readline()"
    )
    report = spawn(HLIVE, "report", "--measure", "--json", "--", PYTHON, "-c", program, start_new_session=True)
    while "waiting" not in (line := report.stderr.readline()):
        assert line
    os.killpg(report.pid, signal.SIGINT)
    text = ""
    while "sample_rate" not in text:
        assert select.select([report.stdout], [], [], TIMEOUT)[0]
        text += os.read(report.stdout.fileno(), 1 << 16).decode() or pytest.fail("no report")
    result = json.loads(text)
    assert result["funcs"][0]["stores"] > 0 and "interrupted" in result["notes"][0]
    if again == "at once":
        time.sleep(0.3)  # Two signals at the same moment count as one.
    else:
        assert "Ctrl-C again" in report.stderr.readline() and report.poll() is None
    if again:
        os.killpg(report.pid, signal.SIGINT)
    else:
        print(file=report.stdin, flush=True)
    assert report.wait(TIMEOUT) == (128 + signal.SIGKILL if again else 1) and report.stdout.read() == ""


def test_says_what_the_way_of_tracing_could_not_give():
    hlive("record", "-o", "piped.hlive", "--", PROGRAMS / "deploy" / "static", "blur")
    assert "libhlive.a" in Report("-t", "piped.hlive").notes
