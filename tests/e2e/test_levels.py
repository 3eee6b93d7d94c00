"""The command, the Python module and the CMake function each turn a level into target features, and must agree."""

from pathlib import Path

from harness import PYTHON, ROOT, hlive, run

LEVELS = ["all", "stores", "realizations"]


def features(words):
    found = set(words) - {"host"}
    return {"trace_loads", "trace_stores", "trace_realizations"} if found == {"trace_all"} else found


def of_the_command(level):
    target = hlive("record", "-o", "x.hlive", "--trace", level, "printenv", "HL_JIT_TARGET").stdout
    return features(target.strip().split("-"))


def of_python():
    script = "from hlive._session import _FEATURES\nfor level, words in _FEATURES.items(): print(level, *words)"
    return run(PYTHON, "-B", "-c", script, env={"PYTHONPATH": ROOT / "shim" / "python"}).stdout


def of_cmake():
    Path("CMakeLists.txt").write_text(
        f"""
        cmake_minimum_required(VERSION 3.22)
        project(levels NONE)
        include("{ROOT}/shim/cmake/hlive-functions.cmake")
        add_library(hlive::shared INTERFACE IMPORTED)
        function(add_halide_library name)
            cmake_parse_arguments(ARG "" "GENERATOR;FUNCTION_NAME;STMT" FEATURES ${{ARGN}})
            add_library(${{name}} INTERFACE)
            set(${{ARG_STMT}} ${{name}}.stmt PARENT_SCOPE)
            list(JOIN ARG_FEATURES " " words)
            message("${{level}} ${{words}}")
        endfunction()
        foreach(level {" ".join(LEVELS)})
            hlive_add_traced_library(f_${{level}} LEVEL ${{level}})
        endforeach()
        """
    )
    return run("cmake", "-B", "out", "-G", "Ninja", "-Wno-dev").stderr


def test_a_level_has_the_same_features_everywhere():
    wanted = {level: of_the_command(level) for level in LEVELS}
    assert [len(wanted[level]) for level in LEVELS] == [3, 2, 1]
    for lines in (of_python(), of_cmake()):
        assert {level: features(words) for level, *words in map(str.split, lines.splitlines())} == wanted
