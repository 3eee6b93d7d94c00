"""hlive as it is installed, and as other projects build against it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, HLIVE, PYTHON, ROOT, SHIM, hlive, run, stats

pytestmark = [pytest.mark.xdist_group("install"), pytest.mark.plain_only]
CONSUMER = ROOT / "tests" / "e2e" / "consumer"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_consumer(*definitions):
    shutil.copytree(CONSUMER, "consumer")
    run("cmake", "-S", "consumer", "-B", "out", "-G", "Ninja", *definitions)
    run("cmake", "--build", "out", timeout=600)


def marks_of(program, **options):
    hlive("record", "-o", "marks.hlive", "--", "env", "-u", "LD_PRELOAD", program, **options)
    hlive("convert", "marks.hlive", "marks.json")
    return Path("marks.json").read_text()


def test_the_installed_command_finds_its_parts(prefix):
    run(prefix / "bin" / "hlive", "demo", "--size", "32x32")
    assert stats("hlive-demo.hlive")["blur_y"]["stores"] == 32 * 32 * 3 and Path("hlive-demo.png").exists()
    Path("empty.cpp").touch()
    assert "registers no generator" in run(prefix / "bin" / "hlive", "gen", "empty.cpp", "--list", status=1).stderr
    script = "import hlive; hlive.mark('loads the library'); print(hlive.Trace('hlive-demo.hlive').info()['runs'])"
    assert run(PYTHON, "-c", script, env={"PYTHONPATH": prefix / "lib/python3/dist-packages"}).stdout == "1\n"


def test_the_python_module_runs_no_hlive_from_the_folders_above_it(tmp_path):
    shutil.copytree(ROOT / "monitor/python/hlive", "project/site/hlive")
    for planted in map(Path, ("build/hlive", "project/build/hlive", "project/bin/hlive", "project/hlive")):
        planted.parent.mkdir(exist_ok=True)
        planted.write_text("#!/bin/sh\n")
        planted.chmod(0o755)
    script = "from hlive._command import executable, library; print(executable(), library())"
    module = {"PYTHONPATH": tmp_path / "project/site"}
    assert run(PYTHON, "-c", script, env={**module, "PATH": BUILD}).stdout == f"{HLIVE} {SHIM}\n"
    assert "cannot find the hlive command" in run(PYTHON, "-c", script, env={**module, "PATH": "/none"}, status=1).stderr


def test_a_missing_part_is_named_with_its_folder(tmp_path):
    shutil.copy(HLIVE, "hlive")
    message = run("./hlive", "record", "-o", "x.hlive", "true", status=1).stderr
    assert re.search(f"cannot find (libhlive.so|hlive-relay) beside the command, in {tmp_path}", message)


def test_cmake_names_the_versions_that_it_needs(tmp_path):
    def refusal(*definitions, **options):
        command = ["cmake", "-S", ROOT, "-B", "out", "-G", "Ninja", "-DHLIVE_EXAMPLES=OFF", *definitions]
        result = run(*command, status=1, **options)
        return " ".join((result.stdout + result.stderr).split())

    for name in ("sdl2", "SDL2_ttf"):
        Path(name).mkdir()
        Path(name, f"{name}.pc").write_text(f"Name: {name}\nDescription: old\nVersion: 2.0.15\n")
        assert f"'{name} >= 2.0.18'" in refusal(env={"PKG_CONFIG_PATH": tmp_path / name})
    Path("nng").mkdir()
    for major, minor in ((1, 4), (2, 0)):
        Path("nng/nng.h").write_text(f"#define NNG_MAJOR_VERSION {major}\n#define NNG_MINOR_VERSION {minor}\n")
        assert f"NNG 1.5 or a later 1.x, but {tmp_path} has {major}.{minor}" in refusal(f"-DNNG_INCLUDE_DIR={tmp_path}")


def test_man_page_and_completion(prefix):
    page = run("man", "--warnings", "-l", prefix / "share/man/man1/hlive.1", env={"LC_ALL": "C"})
    assert "--max-regression FIGURE=PERCENT" in page.stdout and page.stderr == ""

    def complete(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _hlive; echo "${COMPREPLY[@]}"'
        completion = prefix / "share/bash-completion/completions/hlive"
        return run("bash", "-c", script, completion, prefix / "bin" / "hlive", *words).stdout.split()

    assert complete("rep") == ["replay", "report"]
    assert complete("diff", "a", "--tol") == ["--tolerance"]
    assert complete("render", "--mode", "re") == ["redundant-stores", "reuse-distance"]
    assert complete("demo", "sl") == ["sliding"]
    assert complete("run", "--", "ls", "--") == []


def test_pkg_config(prefix):
    flags = run("pkg-config", "--cflags", "--libs", "hlive", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout
    run("cc", CONSUMER / "marks.c", *shlex.split(flags), f"-Wl,-rpath,{prefix}/lib", "-o", "marks")
    assert "frame 12" in marks_of("./marks")


def test_find_package_and_the_traced_twin(prefix):
    build_consumer(f"-DCMAKE_PREFIX_PATH={prefix}", f"-DGENERATOR_SOURCE={ROOT}/examples/blur_generator.cpp")
    assert "frame 12" in marks_of("out/marks_shared") and "frame 12" in marks_of("out/marks_static")
    assert "frame 3" in marks_of("out/frames")
    assert stats("marks.hlive")["corrected"]["stores"] == 2 * 6
    hlive("record", "-o", "traced.hlive", "--", "out/frames", env={"HLIVE_CODE": None})
    assert "produce corrected" in hlive("dump", "traced.hlive", "--code", "stmt").stdout
    hlive("profile", "-o", "untraced.hlive", "--", "out/frames_untraced")
    assert "produce corrected" in hlive("dump", "untraced.hlive", "--code", "stmt").stdout
    assert "corrected.s0.x" in hlive("dump", "untraced.hlive", "--code", "assembly").stdout


def test_fetch_content_builds_only_the_shim(tmp_path):
    for folder in ("proto", "shim"):
        shutil.copytree(ROOT / folder, tmp_path / "origin" / folder)
    shutil.copy(ROOT / "CMakeLists.txt", "origin")
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *step)
    build_consumer(f"-DHLIVE_GIT=file://{tmp_path}/origin")
    assert "frame 12" in marks_of("out/marks_shared") and "frame 12" in marks_of("out/marks_static")


def test_the_deb_works_unpacked(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, timeout=600)
    (deb,) = tmp_path.glob("hlive_*.deb")
    assert "libsdl2-2.0-0" in run("dpkg-deb", "--field", deb, "Depends").stdout
    run("dpkg-deb", "--extract", deb, "root")
    run("root/usr/bin/hlive", "demo", "--size", "32x32")
    script = "from hlive._command import library; print(library())"
    found = run(PYTHON, "-c", script, env={"PYTHONPATH": "root/usr/lib/python3/dist-packages"}).stdout
    assert found == f"{Path('root/usr/lib/libhlive.so').resolve()}\n" and found.startswith(str(tmp_path))
    assert Path("hlive-demo.png").exists()
