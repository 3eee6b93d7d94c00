"""Drives programs/live/stepper.c and viewer.c, and speaks just enough of NNG's framing to misbehave."""

import json
import os
import select
import signal
import socket
import struct
from pathlib import Path

from harness import BUILD, HLIVE, PROGRAMS, SHIM, TIMEOUT, hlive_json, wait_until

STEPPER = PROGRAMS / "stepper"
VIEWER = BUILD / "test-viewer"
SCOPE_PACKETS = 14  # Of one run: the pipeline's 2, 2 tags, 4 of realizations, 4 of productions, 2 of a consumption.
BEYOND_BUFFERS = 2_500_000  # Elements whose events fit in no ring, credit or history.


def packets(*sizes):
    """What runs of these sizes emit: two stores and a load an element."""
    return sum(3 * size + SCOPE_PACKETS for size in sizes)


def info(path):
    return hlive_json("info", "-t", path)


def tell(process, line=""):
    process.stdin.write(f"{line}\n")
    process.stdin.flush()


def read_line(stream):
    """Byte by byte, so that nothing waits in a buffer where select cannot see it."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], TIMEOUT)[0], f"timed out after {line!r}"
        if not (byte := os.read(stream.fileno(), 1)):
            break
        line += byte
    return line.decode().strip()


def ask(process, line="", answer="done"):
    tell(process, line)
    assert read_line(process.stdout) == answer


def is_quiet(process, seconds):
    return not select.select([process.stdout], [], [], seconds)[0]


def finish(process, status=0):
    """Ends the input, waits, and returns stderr."""
    _, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status, errors
    return errors


def preloaded(spawn, env=None):
    """A stepper with an idle shim, ready for commands."""
    program = spawn(STEPPER, env={"LD_PRELOAD": SHIM, **(env or {})})
    ask(program, "run 1")
    return program


def recorder(spawn, target, path, *options, env=None):
    """`hlive record -p`, once it is attached."""
    process = spawn(HLIVE, "record", "-o", path, "-p", target, *options, env=env)
    first_line = read_line(process.stderr)
    assert "recording;" in first_line, first_line
    return process


def stop_recorder(process, status=0):
    process.send_signal(signal.SIGINT)
    return finish(process, status)


def viewer(spawn, target, flow, path="seen.hlive", env=None, spooled=False):
    """A viewer that is attached and paused; "go" makes it read."""
    process = spawn(VIEWER, target, flow, path, *["spooled"] * spooled, env=env)
    assert read_line(process.stdout) == "attached", process.stderr.read()
    return process


def summary(process, leave=False):
    """What a viewer saw, once it has ended."""
    if leave:
        process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=TIMEOUT)
    assert output.endswith("}\n"), errors
    return json.loads(output.splitlines()[-1])


def state(pid):
    return next((row["state"] for row in hlive_json("ps") if row["pid"] == pid), None)


def child(parent, name):
    """The pid of the process of that name that `parent` has started."""

    def find():
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                text = path.read_text()
            except OSError:
                continue
            if f"({name})" in text and int(text.rpartition(")")[2].split()[1]) == parent.pid:
                return int(path.parent.name)
        return None

    return wait_until(find, name)


def run_dir():
    return Path(os.environ["XDG_RUNTIME_DIR"]) / "hlive"


def left_behind():
    """The names of all files in the runtime folder."""
    return sorted(path.name for path in run_dir().parent.rglob("*") if not path.is_dir())


def relay_socket():
    return str(wait_until(lambda: next(run_dir().glob("*.sock"), None), "the relay's socket"))


def connect(address):
    peer = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    peer.settimeout(TIMEOUT)
    peer.connect(address)
    return peer


def request(address, body):
    """Sends one message as an NNG requester would, and returns the answer's body."""
    with connect(address) as peer, peer.makefile("rb") as answers:
        prefix = b"\1" if isinstance(address, str) else b""
        peer.sendall(b"\0SP\0\0\x30\0\0" + prefix + struct.pack(">QI", len(body) + 4, 1 << 31) + body)
        head = answers.read(8 + len(prefix) + 8)
        return answers.read(struct.unpack(">Q", head[-8:])[0])[4:]
