"""Builds the wheel that carries its own libraries. Run it with a Python that has wheel-requirements.txt."""

import argparse
import importlib.metadata
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import notices

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
NNG_PACKAGES = ["nng=1.11", "mbedtls=3.6"]
# auditwheel takes it that every system has these, and so never bundles them. monitor/window/module.c loads them.
XLIB = ["libX11.so.6", "libXext.so.6"]


def run(*command: object) -> None:
    # auditwheel looks for patchelf on the PATH.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    subprocess.run([str(word) for word in command], env={**os.environ, "PATH": path}, check=True)


def run_module(name: str, *arguments: object) -> None:
    run(sys.executable, "-m", name, *arguments)


def stage_sdl(folder: Path) -> None:
    """Puts PySDL2's builds of SDL2 and SDL2_ttf in `folder`, under the names that programs ask for.

    They load the system's X11, Wayland and OpenGL when a window opens. Debian's are linked with those and with audio
    libraries, so the wheel would carry copies that clash with a desktop's drivers; conda-forge's SDL2 has no Wayland.
    """
    folder.mkdir()
    for name in ("libSDL2-2.0.so", "libSDL2_ttf-2.0.so"):
        built = importlib.metadata.distribution("pysdl2-dll").locate_file(f"sdl2dll/dll/{name}")
        shutil.copy(str(built), folder / f"{name}.0")


def install_nng(prefix: Path) -> dict[str, str]:
    """Gives CMake's definitions for conda-forge's NNG, which lacks the faults that hlive works around in 1.5."""
    if not shutil.which("micromamba"):
        print("build_wheel: micromamba is not installed, so the wheel gets the system's NNG", file=sys.stderr)
        return {}
    run("micromamba", "create", "--quiet", "--yes", "--no-deps", "-c", "conda-forge", "-p", prefix, *NNG_PACKAGES)
    return {"NNG_INCLUDE_DIR": f"{prefix}/include", "NNG_LIBRARY": f"{prefix}/lib/libnng.so"}


def build(work: Path, output: Path) -> None:
    stage_sdl(work / "sdl")
    definitions = install_nng(work / "conda")
    definitions["HLIVE_EXTRA_PARTS"] = ";".join(str(shutil.copy(SYSTEM_LIBRARIES / name, work)) for name in XLIB)
    settings = [f"--config-settings=cmake.define.{name}={value}" for name, value in definitions.items()]
    run_module("pip", "wheel", "--quiet", "--no-build-isolation", "--no-deps", *settings, "-w", work / "plain", ROOT)

    # hlive was compiled with the system's SDL headers, and any later SDL2 serves.
    libraries = f"{work}/sdl:{work}/conda/lib:{SYSTEM_LIBRARIES}"
    run_module("auditwheel", "repair", "--ldpaths", libraries, "-w", work / "repaired", *work.glob("plain/*.whl"))

    (repaired,) = work.glob("repaired/*.whl")
    run_module("wheel", "unpack", "-d", work / "unpacked", repaired)
    (tree,) = work.glob("unpacked/*")
    notices.add(tree, work / "conda")
    output.mkdir(parents=True, exist_ok=True)
    run_module("wheel", "pack", "-d", output, tree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=ROOT / "dist", help="a folder (default: dist)")
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory(prefix="hlive-wheel-") as work:
        try:
            build(Path(work), output)
        except (subprocess.CalledProcessError, notices.UnknownOrigin) as error:
            sys.exit(f"build_wheel: {error}")


if __name__ == "__main__":
    main()
