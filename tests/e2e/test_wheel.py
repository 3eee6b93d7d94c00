"""hlive as pip installs it: the repaired wheel, here and on a bare Debian, and a build from a git URL."""

import json
import os
import re
import shlex
import shutil
import signal
import zipfile
from pathlib import Path

import pytest
from bare_debian import BareDebian, can_enter
from harness import HLIVE, PIP_PYTHON, ROOT, hlive, run, stats, wait_until
from live import STEPPER, ask, packets
from PIL import Image
from window_driver import Window, x_server  # noqa: F401 (a fixture)

pytestmark = [pytest.mark.xdist_group("wheel"), pytest.mark.plain_only]
BUILDER = ROOT / "build-env/wheel/bin/python"
BLUR_STORES = 192 * 128
NOTEBOOK = """
import hlive
with hlive.record("block.hlive") as trace:
    import blur
print(trace.stats()["blur_y"]["stores"], trace.picture().png[1:4].decode())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """HLIVE_TEST_WHEEL names one that is built already."""
    if given := os.environ.get("HLIVE_TEST_WHEEL"):
        return ROOT / given
    folder = tmp_path_factory.mktemp("dist")
    run(BUILDER, "-B", ROOT / "monitor/wheel/build_wheel.py", folder, timeout=1200)
    (built,) = folder.iterdir()
    return built


def install(venv, requirement, **options):
    run("/usr/bin/python3", "-m", "venv", "--without-pip", venv)
    run(PIP_PYTHON, "-m", "pip", "--python", venv / "bin/python", "install", requirement, **options)
    return venv


def package(venv):
    (folder,) = venv.glob("lib/python3*/site-packages/hlive")
    return folder


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    """On this machine, and never activated."""
    return install(tmp_path_factory.mktemp("venv"), wheel)


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    if not can_enter():
        pytest.skip("a bare Debian needs root, for chroot and a mount namespace")
    debian = BareDebian(tmp_path_factory.mktemp("debian"))
    # It has no network settings, so pip there is given what pip here downloads.
    run(PIP_PYTHON, "-m", "pip", "download", "--dest", debian.home / "wheels", "halide", "numpy", timeout=1200)
    for file in (wheel, ROOT / "examples/blur.py"):
        shutil.copy(file, debian.home)
    debian.run("python3", "-m", "venv", "venv")
    debian.run("pip", "install", "--no-compile", "--no-index", "--find-links=wheels", "halide", "numpy", wheel.name)
    yield debian
    shutil.rmtree(debian.root)


def colours(image):
    return len(image.convert("RGB").getcolors(1 << 24))


def mapped(pid, name):
    """The files that a process has loaded whose names hold `name`."""
    return set(re.findall(rf"/.*{re.escape(name)}.*", Path(f"/proc/{pid}/maps").read_text()))


def open_window(spawn, display, frame, command):
    run("xdotool", "mousemove", 1279, 719, env={"DISPLAY": display})
    return Window(spawn(*command), display, frame)


def test_the_bare_debian_is_bare(bare):
    names = ["bin/cc", "bin/gcc*", "libSDL*", "libX*", "libxcb*", "libnng*", "libfreetype*", "libpng*", "*.[ot]tf"]
    files = [path for path in (bare.root / "usr").rglob("*") if path.is_file()]
    assert not [path for path in files if any(map(path.match, names))]
    assert bare.run("id", "-u").stdout == "1000\n"


def test_the_live_window_and_replay_on_a_bare_debian(bare, x_server, spawn):
    def show(name, *arguments):
        display = x_server(1280, 720)
        variables = {"DISPLAY": display, "HLIVE_TEST_FRAME": name, "HLIVE_TEST_SIZE": "1280x720"}
        window = open_window(spawn, display, bare.home / name, bare.command("hlive", *arguments, **variables))
        window.wait_for("state Ended")
        window.wait_for("func blur_y")
        window.rest()
        screen = window.screenshot()
        screen.save(f"{name}.png")
        assert colours(screen) > 200
        return window

    window = show("live", "run", "--speed", "max", "--", "python", "blur.py")
    (xlib,) = mapped(window.process.pid, "libX11.so")
    assert xlib.endswith("site-packages/hlive/libX11.so.6")
    # Xlib has none of its locale's files there, and text must still arrive.
    window.key("ctrl+s", "ctrl+u")
    window.type("Seen_1.hlive\n")
    window.wait_for(re.compile("saved.*Seen_1.hlive.*"))
    assert window.close() == (0, "", "")
    bare.run("hlive", "record", "-o", "replayed.hlive", "--", "python", "blur.py", "tiled")
    assert show("replay", "replay", "--speed", "max", "replayed.hlive").close() == (0, "", "")


def test_record_report_and_render_on_a_bare_debian(bare):
    assert bare.run("hlive", "record", "-o", "blur.hlive", "--", "python", "blur.py").stderr == ""
    assert stats(bare.home / "blur.hlive")["blur_y"]["stores"] == BLUR_STORES
    report = json.loads(bare.run("hlive", "report", "--json", "--measure", "--", "python", "blur.py").stdout)
    assert {row["name"]: row["stores"] for row in report["funcs"]}["blur_y"] == BLUR_STORES
    assert bare.run("hlive", "render", "-t", "blur.hlive", "blur.png").stderr == ""
    assert colours(Image.open(bare.home / "blur.png")) > 100
    assert bare.run("python", "-c", NOTEBOOK).stdout == f"{BLUR_STORES} PNG\n"


def test_the_demo_on_a_bare_debian_with_nothing_activated(bare):
    run(*bare.command("venv/bin/hlive", "demo", "--size", "32x32", PATH="/usr/bin"))
    assert stats(bare.home / "hlive-demo.hlive")["blur_y"]["stores"] == 32 * 32 * 3
    assert colours(Image.open(bare.home / "hlive-demo.png")) > 100


def test_a_system_that_has_xlib_keeps_its_own(venv, x_server, spawn, trace, tmp_path):
    display, frame = x_server(1280, 720), tmp_path / "frame.json"
    command = ["env", f"DISPLAY={display}", f"HLIVE_TEST_FRAME={frame}", venv / "bin/hlive"]
    window = open_window(spawn, display, frame, [*command, "replay", trace("halide22/diamond")])
    (xlib,), (sdl,) = mapped(window.process.pid, "libX11.so"), mapped(window.process.pid, "libSDL2-")
    assert xlib.startswith("/usr/lib/") and "hlive.libs" in sdl
    assert window.close() == (0, "", "")


def test_it_has_cmake_s_version_and_serves_any_python(wheel, venv):
    version = hlive("--version").stdout
    assert re.fullmatch(rf"hlive-{version.split()[1]}-py3-none-manylinux_2_3[45]_\w+\.whl", wheel.name)
    assert run(venv / "bin/hlive", "--version").stdout == version
    assert run(venv / "bin/python", "-m", "hlive", "--version").stdout == version
    assert (venv / "share/man/man1/hlive.1").exists() and (venv / "share/bash-completion/completions/hlive").exists()


def test_it_carries_conda_forge_s_nng_where_that_can_be_had(venv):
    (nng,) = venv.glob("lib/*/site-packages/hlive.libs/libnng*")
    assert (".so.1.11" if shutil.which("micromamba") else ".so.1.5") in nng.name


def test_the_command_is_the_native_one(venv, spawn):
    """A program gets the same environment and ignored signals as from the build, and its status comes back."""
    script = "env | grep -v '^LD_PRELOAD\\|^HLIVE_SESSION'; grep SigIgn /proc/self/status; exit 7"
    c_locale = {"LANG": None, "LC_ALL": None, "LC_CTYPE": None}
    ours, built = (
        run(command, "record", "-o", f"{place}.hlive", "--", "sh", "-c", script, env=c_locale, status=7).stdout
        for place, command in enumerate([venv / "bin/hlive", HLIVE])
    )
    assert sorted(ours.splitlines()) == sorted(built.splitlines())

    recording = spawn(venv / "bin/hlive", "record", "-o", "x.hlive", STEPPER)
    ask(recording, "run 10")
    assert Path(f"/proc/{recording.pid}/exe").resolve() == package(venv) / "hlive"
    recording.send_signal(signal.SIGTERM)
    wait_until(lambda: recording.poll() is not None, "the recording to end")
    assert json.loads(hlive("info", "--json", "-t", "x.hlive").stdout)["packets"] == packets(10)


def test_without_the_native_command_the_script_says_so(venv, tmp_path):
    shutil.copytree(package(venv), "site/hlive", ignore=shutil.ignore_patterns("hlive"))
    result = run(venv / "bin/hlive", "--version", env={"PYTHONPATH": tmp_path / "site", "PATH": venv / "bin"}, status=1)
    assert result.stderr.startswith("hlive: cannot find")


def test_the_shim_needs_libc_alone_and_can_be_linked(venv):
    folder, consumer = package(venv), ROOT / "tests/e2e/consumer"
    dynamic = run("readelf", "--dynamic", folder / "libhlive.so").stdout
    assert {name for name in re.findall(r"\[(.*)\]", dynamic) if "ld-linux" not in name} == {"libc.so.6", "libhlive.so"}
    flags = run("pkg-config", "--cflags", "--libs", "hlive", env={"PKG_CONFIG_PATH": folder / "pkgconfig"}).stdout
    run("cc", consumer / "marks.c", *shlex.split(flags), f"-Wl,-rpath,{folder}", "-o", "marks")
    run("cmake", "-S", consumer, "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder}")
    run("cmake", "--build", "out")
    for number, program in enumerate(["./marks", "out/marks_shared", "out/marks_static"]):
        run(venv / "bin/hlive", "record", "-o", f"{number}.hlive", "--", "env", "-u", "LD_PRELOAD", program)
        hlive("convert", f"{number}.hlive", f"{number}.json")
        assert "frame 12" in Path(f"{number}.json").read_text()


def test_every_library_and_font_has_its_notices(wheel):
    archive = zipfile.ZipFile(wheel)
    (index,) = [name for name in archive.namelist() if name.endswith("/licenses/INDEX.txt")]
    notices = dict(re.findall(r"^(\S+)\n    From: .+\n    Notices: (.+)$", archive.read(index).decode(), re.MULTILINE))
    binaries = {name for name in archive.namelist() if b"\0" in archive.read(name)}
    assert set(notices) == {name for name in binaries if not re.match(r"hlive/(lib)?hlive", name)}
    assert {"hlive/DejaVuSans.ttf", "hlive/libX11.so.6"} < set(notices)
    for file, names in notices.items():
        text = "".join(archive.read(index.replace("INDEX.txt", name)).decode() for name in names.split())
        assert re.search("copyright", text, re.IGNORECASE) and len(text) > 1000, file
        for common in re.findall(r"common-licenses/([\w.-]*\w)", text):
            assert f"common/{common}" in names.split(), file
        if "SDL2_ttf" in file:
            assert "FreeType Project LICENSE" in text and "harfbuzz" in text.lower()
    assert not [name for name in binaries if re.search("drm|gbm|wayland|GL|stdc|pulse|asound|Halide", name)]


def test_a_library_that_no_package_owns_stops_the_recipe():
    for folder in ("hlive-1.dist-info", "hlive.libs"):
        Path(folder).mkdir()
    Path("hlive.libs/libstray-0123abcd.so.1").touch()
    script = "import notices, pathlib; notices.add(pathlib.Path(), pathlib.Path('conda'))"
    result = run(BUILDER, "-B", "-c", script, env={"PYTHONPATH": ROOT / "monitor/wheel"}, status=1)
    assert "carries libstray-0123abcd.so.1, and no licence is known" in result.stderr


def test_pip_builds_it_from_a_git_url(tmp_path):
    """From a repository of this tree's files, committed or not."""
    git = ["git", "--git-dir", tmp_path / "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--bare")
    for step in (["add", "."], ["commit", "-m", "All"]):
        run(*git, "--work-tree", ROOT, *step, cwd=ROOT)
    unoptimised = {"SKBUILD_CMAKE_BUILD_TYPE": "None"}  # Which compiles in a third of the time.
    venv = install(tmp_path / "venv", f"git+file://{tmp_path}/origin", env=unoptimised, timeout=1200)
    shutil.copy(ROOT / "examples/blur.py", ".")
    run(venv / "bin/hlive", "record", "-o", "blur.hlive", "--", PIP_PYTHON, "blur.py")
    assert stats("blur.hlive")["blur_y"]["stores"] == BLUR_STORES
    assert run(PIP_PYTHON, "-c", NOTEBOOK, env={"PYTHONPATH": package(venv).parent}).stdout == f"{BLUR_STORES} PNG\n"
