"""No command destroys a file: the rule for replacing one, FILE.old, and a file that is disturbed meanwhile."""

import os
import shutil
import signal
import stat
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, HLIVE, PYTHON, ROOT, hlive, run, wait_until
from live import STEPPER, ask, child, finish, info, packets, preloaded, recorder, stop_recorder

RECORDING = FIXTURES / "hlive1" / "blur_parallel.hlive"
PROFILE = (FIXTURES / "profile" / "release14.txt").read_text()
PRECIOUS = '{"not": "to be lost"}\n'


def record(path, size, *options, **keywords):
    return hlive("record", "-o", path, *options, "--", STEPPER, f"run {size}", **keywords)


def names():
    return sorted(path.name for path in Path().iterdir() if not path.name.startswith("."))


WRITERS = {
    "a.hlive": ["record", "-o", "a.hlive", "--", STEPPER, "run 5"],
    "a.hltrace": ["record", "-o", "a.hltrace", "--", STEPPER, "run 5"],
    "b.hlive": ["convert", RECORDING, "b.hlive"],
    "b.hltrace": ["convert", RECORDING, "b.hltrace", "--layout", "28"],
    "b.json": ["convert", RECORDING, "b.json"],
    "c.json": ["snapshot", RECORDING, "-f", "blur_y", "c.json"],
    "c.npy": ["snapshot", RECORDING, "-f", "blur_y", "c.npy"],
    "c.png": ["snapshot", RECORDING, "-f", "blur_y", "c.png"],
    "blur_x.npy": ["snapshot", RECORDING, "."],
    "d.txt": ["dot", RECORDING, "d.txt"],
    "e.png": ["render", RECORDING, "--size", "320x200", "e.png"],
    "e.gif": ["render", RECORDING, "--size", "320x200", "--seconds", "0.1", "e.gif"],
    "e.mp4": ["render", RECORDING, "--size", "320x200", "--seconds", "0.1", "e.mp4"],
    "f.hlive": ["demo", "-o", "f.hlive", "--size", "32x32"],
}


@pytest.mark.parametrize("name", WRITERS)
def test_only_a_file_of_the_same_kind_is_replaced_unless_forced(name):
    command, *arguments = WRITERS[name]
    path = Path(name)
    path.write_text(PRECIOUS)
    refusal = hlive(command, *arguments, status=1)
    assert f"{name} exists and is not" in refusal.stderr and "--force" in refusal.stderr
    assert "done" not in refusal.stdout and path.read_text() == PRECIOUS
    hlive(command, "--force", *arguments)
    assert path.read_bytes() != PRECIOUS.encode()
    hlive(command, *arguments)


def test_a_snapshot_and_a_perfetto_trace_are_different_kinds_of_json():
    Path("mine.json").write_text("[1,2,3]")
    assert "is not a Perfetto trace" in hlive("convert", RECORDING, "mine.json", status=1).stderr
    assert Path("mine.json").read_text() == "[1,2,3]"
    hlive("convert", RECORDING, "trace.json")
    assert "is not a snapshot" in hlive("snapshot", RECORDING, "-f", "blur_y", "trace.json", status=1).stderr


@pytest.mark.parametrize("text", ["Monday\n total time: 3 hours\n", " total time: 3 ms\n", '{"pipelines": ["mine"]}'])
def test_what_only_has_a_profile_s_words_is_no_profile(text):
    record("x", 5)
    Path("x.profile").write_text(text)
    assert "x.profile exists and is not a profile" in record("x", 6, "--measure", status=1).stderr
    record("x", 6)
    assert Path("x.profile").read_text() == text


@pytest.mark.parametrize("name", ["release14.txt", "release21.txt", "two_pipelines.json"])
def test_each_form_of_profile_goes_with_its_recording(name):
    record("x", 5)
    shutil.copy(FIXTURES / "profile" / name, "x.profile")
    record("x", 6)
    assert names() == ["x", "x.old", "x.old.profile"]


def test_python_saves_a_picture_by_the_same_rule():
    Path("notes").write_text(PRECIOUS)
    script = f"import hlive; picture = hlive.Trace({str(RECORDING)!r}).picture(size=(320, 200)); "
    env = {"PYTHONPATH": ROOT / "monitor" / "python", "PATH": BUILD, "PYTHONDONTWRITEBYTECODE": 1}
    assert "notes exists and is not" in run(PYTHON, "-c", script + "picture.save('notes')", env=env, status=1).stderr
    assert Path("notes").read_text() == PRECIOUS
    run(PYTHON, "-c", script + "picture.save('notes', force=True); picture.save('notes')", env=env)
    assert Path("notes").read_bytes().startswith(b"\x89PNG")


def test_a_list_of_points_is_written_again(trace):
    path = trace("halide22/far_apart")
    assert "points.json" in hlive("snapshot", path, "out").stdout
    hlive("snapshot", path, "out")


def test_attaching_and_the_shell_cannot_get_round_the_rule(spawn):
    Path("notes").write_text(PRECIOUS)
    assert "notes exists and is not" in hlive("record", "-o", "notes", "-p", preloaded(spawn).pid, status=1).stderr
    run("sh", "-c", '"$0" record -o - "$1" "run 5" >> notes', HLIVE, STEPPER, status=1)
    assert Path("notes").read_text() == PRECIOUS
    run("sh", "-c", '"$0" snapshot "$1" -f blur_y --format json /dev/stdout >> notes', HLIVE, RECORDING)
    assert Path("notes").read_text().startswith(PRECIOUS + "[")


def test_what_the_program_writes_at_the_path_is_kept():
    result = hlive("record", "-o", "out", "--", "sh", "-c", 'echo mine > out; exec "$0" "run 5"', STEPPER, status=1)
    assert "out exists and is not" in result.stderr and Path("out").read_text() == "mine\n"


@pytest.mark.parametrize("name", ["x.hlive", "x.hltrace"])
def test_a_good_recording_outlives_empty_ones_with_its_profile(name):
    record(name, 5)
    Path(f"{name}.profile").write_text(PROFILE)
    assert f"the earlier recording is now {name}.old" in hlive("record", "-o", name, "--", "true").stderr
    hlive("record", "-o", name, "--", "true")
    assert names() == [name, f"{name}.old", f"{name}.old.profile"]
    assert info(f"{name}.old")["packets"] == packets(5)
    assert not Path(name).stat().st_size or info(name)["packets"] == 0


def test_recording_again_keeps_one_earlier_recording_and_no_other_one_s_profile():
    record("x.hlive", 5)
    Path("x.hlive.profile").write_text(PROFILE)
    Path("x.hlive").chmod(0o600)
    record("x.hlive", 6)
    assert record("x.hlive", 7).stderr == ""
    assert names() == ["x.hlive", "x.hlive.old"]
    assert [info(name)["packets"] for name in names()] == [packets(7), packets(6)]
    assert stat.S_IMODE(Path("x.hlive").stat().st_mode) == 0o600
    assert "source" in hlive("list", "x.hlive.old").stdout


def test_a_failed_program_leaves_the_earlier_recording_and_says_so():
    record("x.hlive", 5)
    assert "x.hlive is still the earlier recording" in hlive("record", "-o", "x.hlive", "--", "false", status=1).stderr
    assert names() == ["x.hlive"] and info("x.hlive")["packets"] == packets(5)


def test_a_stopped_relay_is_said_to_replace_the_earlier_recording_later(spawn):
    record("x.hlive", 5)
    command = ["sh", "-c", 'read line; echo done; read line; exec "$0" "run 6"', STEPPER]
    recording = spawn(HLIVE, "record", "-o", "x.hlive", "--", *command, env={"HLIVE_TIMEOUT": 1})
    ask(recording)
    relay = child(recording, "hlive-relay")
    os.kill(relay, signal.SIGSTOP)
    try:
        said = finish(recording, 1)
    finally:
        os.kill(relay, signal.SIGCONT)
    assert "the earlier recording there becomes x.hlive.old" in said and "still the earlier" not in said
    wait_until(Path("x.hlive.old").exists, "the relay to go on")
    assert info("x.hlive.old")["packets"] == packets(5)


def test_a_symbolic_link_is_followed():
    Path("disk").mkdir()
    Path("x.hlive").symlink_to("disk/big.hlive")
    record("x.hlive", 5)
    record("x.hlive", 6)
    assert Path("x.hlive").is_symlink()
    assert [info(f"disk/big.hlive{end}")["packets"] for end in ("", ".old")] == [packets(6), packets(5)]


def test_a_recording_that_cannot_be_renamed_is_overwritten_with_a_word():
    record("x.hlive", 5)
    Path("x.hlive.old").mkdir()
    assert "was overwritten" in record("x.hlive", 6).stderr
    assert info("x.hlive")["packets"] == packets(6)


def test_other_files_beside_a_recording_are_safe():
    record("x", 5)
    for name in "x.old", "x.profile":
        Path(name).write_text(PRECIOUS)
    assert "x.profile exists and is not a profile" in record("x", 6, "--measure", status=1).stderr
    assert "x.old exists and is not a recording" in record("x", 6, status=1).stderr
    assert Path("x.old").read_text() == PRECIOUS and info("x")["packets"] == packets(5)
    record("x", 6, "--force")
    assert Path("x.profile").read_text() == PRECIOUS and info("x.old")["packets"] == packets(5)


@pytest.mark.parametrize("earlier", [False, True])
def test_a_second_writer_is_refused(spawn, earlier):
    if earlier:
        shutil.copy(RECORDING, "x.hlive")
    first = spawn(HLIVE, "record", "-o", "x.hlive", "--", "sh", "-c", 'read line; echo done; exec "$0"', STEPPER)
    for command in "", "run 5":  # Before the first event, and after.
        ask(first, command)
        assert "another hlive is writing x.hlive" in record("x.hlive", 9, "--force", status=1).stderr
        assert "another hlive is writing x.hlive" in hlive("convert", RECORDING, "x.hlive", status=1).stderr
    finish(first)
    assert info("x.hlive")["packets"] == packets(5) and info("x.hlive")["complete"]


@pytest.mark.parametrize("name", ["x.hlive", "x.hltrace"])
@pytest.mark.parametrize(
    ("harm", "message"), [(os.unlink, "was deleted"), (lambda path: os.truncate(path, 1), "damaged")]
)
def test_a_file_that_is_harmed_meanwhile_fails_the_command(spawn, name, harm, message):
    program = spawn(HLIVE, "record", "-o", name, "--", STEPPER)
    ask(program, "run 5")
    wait_until(lambda: Path(name).stat().st_size > 100, "the run to be written")
    harm(name)
    ask(program, "run 5")
    assert message in finish(program, 1)


def test_an_attachment_s_file_may_be_moved_but_not_deleted(spawn):
    program = preloaded(spawn)
    moved, deleted = (recorder(spawn, program.pid, name) for name in ("moved.hlive", "deleted.hlive"))
    os.rename("moved.hlive", "elsewhere.hlive")
    os.unlink("deleted.hlive")
    ask(program, "run 5")
    assert "deleted.hlive was deleted" in stop_recorder(deleted, 1)
    stop_recorder(moved)
    assert info("elsewhere.hlive")["packets"] == packets(5)


@pytest.mark.parametrize(
    "words", [["-o", "--measure"], ["-o", "--"], ["--output", "-p"], ["-o", "x", "--func", "--last"]]
)
def test_an_option_is_not_taken_for_a_value(words):
    assert "needs a value" in hlive("record", *words, STEPPER, "run 5", status=2).stderr
    assert names() == []


def test_a_value_may_start_with_a_dash():
    hlive("record", "--output=--measure", "--region", "-5:2", STEPPER, "run 5")
    record("-x.hlive", 5)
    assert names() == ["--measure", "-x.hlive"]


@pytest.mark.parametrize("name", ["z.json", "z.hltrace.gz"])
def test_a_misleading_ending_is_pointed_out(name):
    assert f"{name} is in the .hlive format" in record(name, 5).stderr
    assert info(name)["packets"] == packets(5)


@pytest.mark.parametrize("name", ["tmp.7jmW9uuTv6", "run.1"])
def test_an_ending_that_names_no_format_is_not(name):
    assert record(name, 5).stderr == ""
