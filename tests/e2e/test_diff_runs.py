"""`hlive diff` of recordings with several runs: each is compared with its partner."""

import itertools
import random

import pytest
import synthetic
from harness import PROGRAMS, PYTHON, ROOT, hlive, hlive_json

SMALL_RING = {"HLIVE_RING_KB": 16}


def add_run(made, value, xs=range(8), output="out", read=None, fails=False):
    """`value` is a number, or a function of x. The run reads the value `read` from an input."""
    with made.run(output), made.scope("begin_realization", output), made.scope("produce", output):
        for x in xs:
            if read is not None:
                made.load("input", (x,), read)
            made.store(output, (x,), value(x) if callable(value) else value)
    if fails:
        del made.packets[-3:]


def save(path, runs, concurrent=False, header=24):
    """Each run is a value, or the arguments of add_run. Concurrent runs take turns, packet by packet."""
    made, starts = synthetic.Trace(), [0]
    for run in runs:
        add_run(made, **(run if isinstance(run, dict) else {"value": run}))
        starts.append(len(made.packets))
    if concurrent:
        turns = itertools.zip_longest(*(made.packets[start:end] for start, end in itertools.pairwise(starts)))
        made.packets = [packet for turn in turns for packet in turn if packet]
    return made.save(path, header)


def diff(a, b, *options, **saving):
    result = hlive("diff", save("a.hltrace", a, **saving), save("b.hltrace", b, **saving), *options, status=None)
    answer = hlive_json("diff", "a.hltrace", "b.hltrace", *options, status=result.returncode)
    assert result.returncode == (0 if answer["outputs_agree"] else 1)
    assert answer["summary"] in " ".join(result.stdout.split())
    return answer


def differing(answer):
    assert answer["outputs_agree"] is False
    return tuple(answer["differing_run"][field] for field in ("a", "b", "count"))


@pytest.mark.parametrize("header", [24, 28])
def test_an_early_run_that_differs_is_named(header):
    answer = diff([0, 1, 2, 3], [0, 9, 9, 3], header=header)
    assert differing(answer) == (2, 2, 2) and answer["runs"] == {"a": 4, "b": 4}
    assert answer["first_difference"] == {"func": "out", "value_index": 0, "coords": [0], "a": 1, "b": 9, "elements": 8}
    assert "in 2 of 4 runs of out, first in run 2 of A and run 2 of B" in answer["summary"]
    same = diff([0, 1, 2, 3], [0, 1, 2, 3], header=header)
    assert same["differing_run"] is None and "all 32 elements" in same["summary"]


def test_runs_of_one_thread_must_keep_their_order():
    answer = diff([0, 1, 2], [1, 0, 2])
    assert differing(answer) == (1, 1, 2) and "another order" in answer["summary"]


def test_different_pipelines_need_not():
    p, q = {"value": 1, "output": "p"}, {"value": 2, "output": "q"}
    assert diff([p, q], [q, p])["outputs_agree"]
    assert differing(diff([p, q], [{**q, "value": 3}, p])) == (2, 1, 1)
    assert "B has no output like q" in diff([p, q], [p])["summary"]


def test_one_program_may_rebuild_what_the_other_builds_once():
    rebuilt = [{"value": 0}, {"value": 1, "output": "out$1"}, {"value": 2, "output": "out$2"}]
    assert diff([0, 1, 2], rebuilt)["outputs_agree"]
    assert differing(diff([0, 5, 2], rebuilt)) == (2, 2, 1)


@pytest.mark.parametrize("header", [24, 28])
def test_concurrent_runs_may_come_in_any_order_and_interleave(header):
    assert diff([0, 10, 20, 10], [10, 20, 10, 0], concurrent=True, header=header)["outputs_agree"]
    assert differing(diff([0, 10, 20], [21, 0, 10], concurrent=True, header=header)) == (3, 1, 1)
    assert differing(diff([0, 10, 20], [21, 11, 1], concurrent=True, header=header)) == (1, 3, 3)
    assert differing(diff([0, 0, 10], [0, 10, 10], concurrent=True, header=header)) == (2, 3, 1)


def test_concurrent_runs_may_not_swap_their_inputs():
    jobs = [{"read": 1, "value": 10}, {"read": 2, "value": 20}]
    assert diff(jobs, jobs[::-1], concurrent=True)["outputs_agree"]
    answer = diff(jobs, [{"read": 2, "value": 10}, {"read": 1, "value": 20}], concurrent=True)
    assert differing(answer) == (1, 2, 2) and answer["first_difference"]["func"] == "out"


def test_the_tolerance_holds_for_every_run():
    assert diff([0, 10], [1, 9], "--tolerance", 1)["outputs_agree"]
    assert differing(diff([0, 10], [2, 10], "--tolerance", 1)) == (1, 1, 1)
    many = diff(range(0, 400, 10), range(5, 400, 10), "--tolerance", 1, concurrent=True)
    assert differing(many) == (1, 1, 16) and "at least 16" in many["summary"]


def test_concurrent_runs_agree_within_the_tolerance_just_if_some_pairing_does():
    chance, verdicts = random.Random(1), set()
    for _ in range(40):
        a, b = ([(chance.randrange(4), chance.randrange(3)) for _ in range(4)] for _ in "ab")
        possible = any(
            all(abs(p - q) <= 1 for one, other in zip(a, order) for p, q in zip(one, other))
            for order in itertools.permutations(b)
        )
        paths = [
            save(path, [{"value": run.__getitem__, "xs": range(2)} for run in runs], concurrent=True)
            for path, runs in (("a.hltrace", a), ("b.hltrace", b))
        ]
        hlive("diff", *paths, "--tolerance", 1, status=0 if possible else 1)
        verdicts.add(possible)
    assert verdicts == {True, False}


@pytest.mark.parametrize("concurrent", [False, True])
def test_a_run_with_no_partner_is_said(concurrent):
    answer = diff([0, 1, 2], [0, 1], concurrent=concurrent)
    assert differing(answer) == (3, None, 0) and answer["runs"] == {"a": 3, "b": 2}
    assert "out has 3 in A and 2 in B" in answer["summary"] and answer["first_difference"] is None
    assert differing(diff([5, 5], [5, 5, 5], concurrent=concurrent)) == (None, 3, 0)
    repeated = diff([5, 5], [5, 5, 5], "--ignore-repeats", concurrent=concurrent)
    assert repeated["outputs_agree"] and "2 in A and 3 in B" in repeated["summary"]
    assert differing(diff([5, 5], [5, 6, 5], "--ignore-repeats", concurrent=concurrent)) == (None, 2, 0)


def frames(*tiles):
    return [{"value": lambda x, frame=frame: 100 * frame + x, "xs": xs} for frame in range(2) for xs in tiles]


def test_an_output_may_be_realized_tile_by_tile():
    whole, tiled = frames(range(8)), frames(range(3), range(3, 6), range(5, 8))
    answer = diff(whole, tiled)
    assert answer["outputs_agree"] and "2 in A and 6 in B" in answer["summary"] and "all 16 " in answer["summary"]
    assert diff(tiled, frames(range(5, 8), range(3), range(3, 6)))["outputs_agree"]
    assert diff(tiled, frames(range(1), range(1, 7), range(7, 8)))["outputs_agree"]
    wrong = [*tiled[:1], {"value": lambda x: x + (x == 4), "xs": range(3, 6)}, *tiled[2:]]
    assert differing(diff(whole, wrong)) == (1, 2, 1) and differing(diff(tiled, wrong)) == (2, 2, 1)
    assert diff(whole, tiled[:-1])["first_difference"]["coords"] == [6]
    overwritten = [*tiled[:1], {"value": lambda x: x + (x == 5), "xs": range(3, 6)}, *tiled[2:]]
    assert diff(whole, overwritten)["outputs_agree"] is False


def test_failed_runs():
    failed = {"value": 7, "xs": range(3), "fails": True}
    both = diff([0, failed, 2], [0, {**failed, "xs": range(5)}, 2])
    assert both["outputs_agree"] and "not compared; the first is run 2" in both["summary"]
    one = diff([0, failed, 2], [0, 1, 2])
    assert differing(one) == (2, 2, 1) and "finishes in B, and fails or is stopped in A" in one["summary"]
    assert differing(diff([failed, 1, 2], [1, failed, 2])) == (1, 1, 2)
    assert differing(diff([failed, 1, 2], [failed, 2, 2])) == (2, 2, 1)


def test_does_not_vouch_for_overlapping_runs_whose_stores_have_no_parent():
    made = synthetic.Trace()
    with made.run():
        made.stack.append(0)
        with made.run():
            made.stack.append(0)
            made.store("out", (0,), 1)
            made.store("out", (0,), 2)
            made.stack.pop()
        made.stack.pop()
    answer = hlive_json("diff", made.save(), made.save(), status=1)
    assert answer["outputs_agree"] is None and "runs overlap" in answer["summary"]


def large_runs(path, count, wrong=None):
    """Runs that each store 256 KiB of noise."""
    made = synthetic.Trace()
    for run in range(count):
        noise = random.Random(run)
        with made.run(), made.scope("produce", "out"):
            for y in range(8):
                made.add("store", "out", coords=(*range(4096), *[y] * 4096), code=1, bits=64, lanes=4096,
                         value=noise.randbytes(8 * 4096 - 1) + bytes([run == wrong and y == 5]))  # fmt: skip
    return made.save(path)


def test_the_memory_needed_is_that_of_one_run_and_a_failure_to_spill_is_said():
    a, b = large_runs("a.hltrace", 24), large_runs("b.hltrace", 24, wrong=3)
    answer = hlive_json("diff", a, b, "--memory", "2M", status=1)
    assert differing(answer) == (4, 4, 1) and answer["first_difference"]["coords"] == [4095, 5]
    small = hlive_json("diff", a, a, "--memory", "100K", status=1)
    assert small["outputs_agree"] is None and "--memory" in small["summary"]
    assert "TMPDIR" in hlive("diff", a, a, env={"TMPDIR": "absent"}, status=1).stderr


@pytest.mark.parametrize("pipelines", ["shared", "own"])
def test_jobs_on_several_processes(pipelines):
    for name, workers, wrong in ("one", 1, -1), ("three", 3, -1), ("bug", 3, 4):
        script = ROOT / "tests/e2e/programs/schedules/jobs.py"
        # A ring that cannot hold a run makes each worker wait until the relay has seen it.
        hlive("record", "-o", f"{name}.hlive", "--", PYTHON, script, workers, pipelines, wrong, env=SMALL_RING)
    summary = hlive_json("diff", "one.hlive", "three.hlive")["summary"]
    assert "all 24,576 elements, run by run, but only in another order" in summary
    answer = hlive_json("diff", "one.hlive", "bug.hlive", status=1)
    assert differing(answer) == (5, 4, 1) and answer["first_difference"]["func"].startswith("a")


def record_turns(path, *turns):
    """Each turn is a thread's letter and the value that it stores. No two runs overlap."""
    program = (
        "import halide as hl, sys; from concurrent.futures import ThreadPoolExecutor\n"
        "x, k, f = hl.Var('x'), hl.Param(hl.Int(32), 'k', 0), hl.Func('f'); f[x] = k; f.compile_jit()\n"
        "threads = {turn[0]: ThreadPoolExecutor(1) for turn in sys.argv[1:]}\n"
        "for turn in sys.argv[1:]: k.set(int(turn[1:])); threads[turn[0]].submit(f.realize, [4]).result()"
    )
    hlive("record", "-o", path, "--", PYTHON, "-c", program, *turns)
    return path


@pytest.mark.parametrize(
    ("a", "b", "first"),
    [
        ("a0 b1 c2", "a2 b1 c0", (1, 1, 2)),  # A thread for each run.
        ("a9 b0 b1 b2", "a9 b2 b1 b0", (2, 2, 2)),  # A warm-up, and then a worker.
        ("a0 b5 a1 b6", "a0 b6 a1 b5", (2, 2, 2)),  # Concurrent, but one thread's runs change places.
    ],
)
def test_runs_on_several_threads_keep_the_order_that_they_have(a, b, first):
    paths = record_turns("a.hlive", *a.split()), record_turns("b.hlive", *b.split())
    for options in [], ["--tolerance", 0.5]:
        answer = hlive_json("diff", *paths, *options, status=1)
        assert differing(answer) == first and "give --any-order" in answer["summary"]
    assert "but only in another order" in hlive_json("diff", *paths, "--any-order")["summary"]
    assert hlive_json("diff", paths[0], paths[0])["summary"].endswith("run by run.")


def test_threads_that_take_turns_are_concurrent_and_equal_results_are_not_out_of_order():
    a = record_turns("a.hlive", "a0", "b7", "a1", "b1", "b0")
    b = record_turns("b.hlive", "a7", "a1", "a0", "b0", "b1")
    assert "but only in another order. The runs are concurrent" in hlive_json("diff", a, b)["summary"]


def test_commands_that_run_one_after_another_keep_their_order():
    program = "import halide as hl, sys; f = hl.Func('f'); f[hl.Var('x')] = int(sys.argv[1]); f.realize([4])"
    for order in "12", "21":
        script = "; ".join(f'"$0" -c "$1" {value}' for value in order)
        hlive("record", "-o", f"{order}.hlive", "--", "sh", "-c", script, PYTHON, program)
    assert differing(hlive_json("diff", "12.hlive", "21.hlive", status=1)) == (1, 1, 2)


def test_a_filter_that_left_out_the_output_is_named():
    script = ROOT / "tests/e2e/programs/schedules/jobs.py"
    hlive("record", "-o", "a.hlive", "--func", "a", "--", PYTHON, script, 1, "shared", -1)
    summary = hlive_json("diff", "a.hlive", "a.hlive", status=1)["summary"]
    assert "was recorded with --func a" in summary and "--trace" not in summary


def test_an_extern_stage_may_run_in_other_pieces():
    for mode in "extern_root", "extern_rows", "extern_wrong":
        hlive("record", "-o", f"{mode}.hlive", "--", PROGRAMS / "schedules", mode)
    answer = hlive_json("diff", "extern_root.hlive", "extern_rows.hlive")
    assert answer["runs"] == {"a": 2, "b": 33} and "2 in A and 33 in B" in answer["summary"]
    hlive("convert", "extern_rows.hlive", "rows.hltrace")
    hlive("diff", "extern_root.hlive", "rows.hltrace")
    answer = hlive_json("diff", "extern_root.hlive", "extern_wrong.hlive", status=1)
    assert differing(answer) == (1, 1, 1) and answer["first_difference"]["func"] == "inner"


def test_an_output_that_feeds_another_is_still_an_output():
    program = (
        "import halide as hl, sys; x = hl.Var('x'); f, g = hl.Func('f'), hl.Func('g')\n"
        "f[x] = x + int(sys.argv[1]); g[x] = f[x] / 100; hl.Pipeline([f, g]).realize([4])"
    )
    for offset in 0, 1:
        hlive("record", "-o", f"{offset}.hlive", "--", PYTHON, "-c", program, offset)
    assert hlive_json("diff", "0.hlive", "1.hlive", status=1)["first_difference"]["func"] == "f"
