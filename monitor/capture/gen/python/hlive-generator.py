"""Gives a file of Python generators the command line of a compiled one, for `hlive gen`.

Usage: hlive-generator.py SOURCE IMPORTS (--list | --parameters NAME | HALIDE'S ARGUMENTS)
The files of all modules that were imported are written to IMPORTS, one a line, so that hlive knows when to build again.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from typing import Any, TextIO

import halide as hl  # type: ignore[import]


def load(source: Path) -> None:
    """Imports the file, so that what it does as a script is left undone."""
    halides_main, halides_decorator = hl.main, hl.generator
    hl.main = lambda: None
    # Outside __main__ Halide would call an unnamed generator "module.Class", which its own command line refuses.
    hl.generator = lambda name="": lambda cls: halides_decorator(name or cls.__name__)(cls)
    sys.path[0], sys.argv = str(source.parent), [str(source)]
    name = source.stem if source.stem not in sys.modules else "generators"
    loader = importlib.machinery.SourceFileLoader(name, str(source))
    spec = importlib.util.spec_from_file_location(name, source, loader=loader)
    assert spec
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(sys.modules[name])
    except SystemExit as ending:  # As from sys.exit(hl.main()).
        if ending.code:
            raise
    hl.main = halides_main


def parse_parameters_as_cpp_does() -> None:
    """Halide takes any text for True, "false" included, and wraps a Type in a list, which it then refuses."""
    halides = hl.GeneratorParam._parse_value

    def parse(name: str, kind: type, value: Any) -> Any:
        if kind is bool and isinstance(value, str):
            if value.lower() not in ("true", "false"):
                raise hl.HalideError(f"the parameter {name} takes true or false, not '{value}'")
            return value.lower() == "true"
        parsed = halides(name, kind, value)
        return parsed[0] if kind is hl.Type and len(parsed) == 1 else parsed

    hl.GeneratorParam._parse_value = staticmethod(parse)


def print_parameters(name: str, out: TextIO) -> None:
    generator = hl._create_python_generator(name, hl.GeneratorContext(hl.get_host_target()))
    for key, parameter in generator._gp_dict.items():
        value = parameter._value
        text = str(value).lower() if isinstance(value, bool) else repr(value) if isinstance(value, str) else value
        print(f"  {key}: {type(value).__name__}, default {text}", file=out)


def main(source: str, imports: str, *arguments: str) -> None:
    # What the user's code prints must not get into the answer.
    with open(os.dup(1), "w") as out:
        os.dup2(2, 1)
        parse_parameters_as_cpp_does()
        load(Path(source))
        if arguments[0] == "--list":
            out.writelines(f"{name}\n" for name in sorted(hl._get_python_generator_names()))
        elif arguments[0] == "--parameters":
            print_parameters(arguments[1], out)
        else:
            sys.argv = [source, *arguments]
            try:
                hl.main()
            except RuntimeError:
                sys.exit(1)  # Halide has printed the cause.
    files = {vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")}
    Path(imports).write_bytes(b"".join(sorted(os.fsencode(file) + b"\n" for file in files if isinstance(file, str))))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        # The traceback starts at the user's own code.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith((__file__, "<frozen importlib")):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
