"""Runs pytest on CPython for Windows, under Wine. It needs `wine`, `micromamba` and `uv`.

usage: python tests/windows/wine.py FOLDER [PYTEST ARGUMENT]...

Python and Wine's own files are put in FOLDER, and are used again. The tests run in a copy there.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from stage import stage

VERSION = "3.14"  # The newest that conda-forge has for Windows.

# What pip would make on Windows. pip itself needs a call that Wine 8 lacks.
LAUNCHERS = """
import importlib.metadata, sysconfig, distlib.scripts
maker = distlib.scripts.ScriptMaker(None, sysconfig.get_path("scripts"))
maker.clobber, maker.variants = True, {""}
for script in importlib.metadata.entry_points(group="console_scripts"):
    maker.make(f"{script.name} = {script.value}")
"""


def wine(*words):
    """Wine cannot hand Python a file or a missing stream, so all three are pipes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", *words], **pipes) as process:
        process.stdin.close()
        while data := process.stdout.read1():
            os.write(1, data)
    return process.returncode


def install(python, copy):
    if not (python / "python.exe").exists():
        create = ["micromamba", "create", "-qy", "-p", python, "--platform=win-64"]
        subprocess.run([*create, "-c", "conda-forge", f"python={VERSION}"], check=True)
        shutil.rmtree(python / "lib", ignore_errors=True)  # Wine would confuse it with Lib.
        (python / "DLLs/_wmi.pyd").unlink()  # `platform` does without it, and it crashes Wine 8.
    target = ["--python-platform=windows", f"--python-version={VERSION}", "--target"]
    packages = ["--reinstall-package=single-flight", ".[invoke,nox]", "distlib", "pytest-xdist"]
    site = python / "Lib/site-packages"
    command = ["uv", "pip", "install", "-q", "--python", sys.executable, *target, site, *packages]
    subprocess.run(command, cwd=copy, check=True)
    shutil.copy(Path(__file__).with_name("backport.py"), site / "sitecustomize.py")


def main(folder, *arguments):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    python, copy = folder / f"python-{VERSION}", folder / "copy"
    os.environ.update(
        PYTHONUTF8="1",  # The default from 3.15 on.
        WINEPREFIX=str(folder / "wine"),
        WINEDEBUG="-all",
        # Microsoft's C library comes with Python. Wine's never reads past an end that it has seen.
        WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,winedbg.exe,mshtml,winemenubuilder.exe=",
        WINEPATH=f"Z:{python / 'Scripts'}".replace("/", "\\"),
    )
    stage(copy, VERSION)
    install(python, copy)
    os.chdir(copy)
    program = python / "python.exe"
    return wine(program, "-c", LAUNCHERS) or wine(program, "-m", "pytest", *arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
