"""`hlive serve`, on loopback."""

import re
import signal
import socket
import struct

from harness import HLIVE, hlive, wait_until
from live import (ask, connect, finish, info, packets, preloaded, read_line, recorder, request, state, stop_recorder, summary, tell, viewer)  # fmt: skip


def serve(spawn, program):
    """The server, its URL and its address."""
    server = spawn(HLIVE, "serve", program.pid)
    url = read_line(server.stdout)
    match = re.fullmatch(r"tcp://127\.0\.0\.1:(\d+)/[0-9a-f]{32}", url)
    assert match, url
    return server, url, ("127.0.0.1", int(match[1]))


def test_viewers_get_the_events_over_tcp(spawn):
    program = preloaded(spawn)
    server, url, _ = serve(spawn, program)
    assert state(program.pid) == "idle"
    recording, watching = recorder(spawn, url, "x.hlive"), viewer(spawn, url, "lossless")
    tell(watching, "go")
    ask(program, "run 200000")
    stop_recorder(recording)
    ask(program, "run 5")
    finish(program)
    assert info("x.hlive")["packets"] == packets(200000)
    seen = summary(watching)
    assert (seen["packets"], seen["complete"]) == (packets(200000, 5), True)
    assert "has ended" in finish(server)


def test_only_the_token_lets_a_viewer_in(spawn):
    program = preloaded(spawn)
    _, url, address = serve(spawn, program)
    _, other_url, _ = serve(spawn, program)
    bare, other_token = url.rpartition("/")[0], other_url.rpartition("/")[2]
    for wrong in (bare, f"{bare}/{other_token}", url[:-1]):
        assert "token" in hlive("record", "-o", "x.hlive", "-p", wrong, status=1).stderr
    assert b"token is wrong" in request(address, b"HLWP\4\5")
    assert state(program.pid) == "idle"


def test_a_peer_of_another_version_is_told_so(spawn):
    _, _, address = serve(spawn, preloaded(spawn))
    assert b"version 99" in request(address, b"HLWP\x63\4")


def test_rubbish_does_not_stop_the_server(spawn):
    program = preloaded(spawn)
    _, url, address = serve(spawn, program)
    for rubbish in (b"GET / HTTP/1.0\r\n\r\n", b"\0SP\0\0\x30\0\0" + b"\xff" * 64, b""):
        with connect(address) as peer:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            peer.sendall(rubbish)
    recording = recorder(spawn, url, "x.hlive")
    ask(program, "run 5")
    stop_recorder(recording)
    assert info("x.hlive")["packets"] == packets(5)


def test_stopping_the_server_releases_the_program(spawn):
    program = preloaded(spawn)
    server, url, _ = serve(spawn, program)
    paused = viewer(spawn, url, "lossless")
    server.send_signal(signal.SIGINT)
    finish(server)
    wait_until(lambda: state(program.pid) == "idle", "the program to be idle")
    tell(paused, "go")
    assert not summary(paused)["complete"]
