"""As many viewers as a program may have, and limits that leave room for none."""

import re
import resource
import subprocess

import pytest
from harness import HLIVE, PROGRAMS, hlive
from live import STEPPER, ask, finish, info, packets, preloaded, read_line

MOST_VIEWERS = 256


def limited(kind, soft, hard=None):
    return lambda: resource.setrlimit(kind, (soft, hard or soft))


@pytest.mark.plain_only
@pytest.mark.parametrize("way", ["relay", "gateway"])
def test_every_viewer_gets_every_event(spawn, way):
    program = preloaded(spawn)
    target = program.pid
    if way == "gateway":
        server = spawn(
            HLIVE,
            "serve",
            program.pid,
            env={"HLIVE_TIMEOUT": 120},
            preexec_fn=limited(resource.RLIMIT_NOFILE, 1024, 4096),
        )
        target = read_line(server.stdout)
    unused = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    # A loaded machine may keep a viewer silent for longer than the default allows.
    viewers = [
        spawn(HLIVE, "record", "-o", f"{number}.hlive", "-p", target, env={"HLIVE_TIMEOUT": 120}, **unused)
        for number in range(MOST_VIEWERS)
    ]
    for one in viewers:
        assert "recording;" in read_line(one.stderr)
    assert "too many viewers" in hlive("record", "-o", "more.hlive", "-p", target, status=1).stderr
    ask(program, "run 20000")
    ask(program, "run 5")
    finish(program)
    for number, one in enumerate(viewers):
        finish(one)
        about = info(f"{number}.hlive")
        assert (about["packets"], about["complete"]) == (packets(20000, 5), True)
    if way == "gateway":
        assert "has ended" in finish(server)


@pytest.mark.parametrize("way", ["relay", "gateway"])
def test_a_server_that_is_short_of_files_says_so(spawn, way):
    program = preloaded(spawn)
    target, few = program.pid, limited(resource.RLIMIT_NOFILE, 25)
    if way == "gateway":
        target = read_line(spawn(HLIVE, "serve", program.pid, preexec_fn=few).stdout)
    first = spawn(HLIVE, "record", "-o", "first.hlive", "-p", target, preexec_fn=few)
    assert "recording;" in read_line(first.stderr)
    assert "ulimit -n" in hlive("record", "-o", "second.hlive", "-p", target, status=1).stderr
    ask(program, "run 5")
    finish(program)
    finish(first)
    assert info("first.hlive")["packets"] == packets(5)


def sweep(kind, limits, *arguments):
    """The status at each limit, having checked that the command ends, and names the limit if it fails."""
    statuses = []
    for limit in limits:
        result = hlive(*arguments, preexec_fn=limited(kind, limit), status=None, timeout=60)
        assert result.returncode == 0 or re.search("ulimit|allocate memory", result.stderr), (limit, result.stderr)
        statuses.append(result.returncode)
    return statuses


@pytest.mark.plain_only
@pytest.mark.parametrize("way", ["record", "static", "report", "attach"])
def test_too_few_files_are_named_as_the_cause(spawn, way):
    arguments = {
        "record": lambda: ["record", "-o", "x.hlive", STEPPER, "run 5"],
        "static": lambda: ["record", "-o", "x.hlive", PROGRAMS / "deploy" / "static", "blur"],
        "report": lambda: ["report", STEPPER, "run 5"],
        "attach": lambda: ["record", "-o", "x.hlive", "--duration", "0.01", "-p", preloaded(spawn).pid],
    }[way]()
    statuses = sweep(resource.RLIMIT_NOFILE, range(4, 25), *arguments)
    enough = 12 if way in ("record", "static") else 16
    assert statuses[0] == 1 and not any(statuses[enough - 4 :])


@pytest.mark.plain_only
def test_too_little_memory_for_threads_is_named_as_the_cause(spawn):
    arguments = ["record", "-o", "x.hlive", "--duration", "0.01", "-p", preloaded(spawn).pid]
    statuses = sweep(resource.RLIMIT_AS, [*range(40 << 20, 120 << 20, 10 << 20), 64 << 30], *arguments)
    assert statuses[0] == 1 and statuses[-1] == 0
