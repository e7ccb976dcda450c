import re
import shlex
import shutil

import pytest

from harness import REPOSITORY


@pytest.fixture
def recipe(project):
    """Configure the project with the text under these headings of the recipes page."""
    page = (REPOSITORY / "docs/guide/recipes.md").read_text("utf-8")
    blocks = dict(re.findall(r"(?s)\n## ([^\n]+)\n\n```toml\n(.*?)```", page))
    return lambda *titles: project.write("single-flight.toml", "".join(map(blocks.get, titles)))


@pytest.fixture
def watch(project):
    """Put a program's runs in the journal. After its work, it waits at the project's gate."""

    def watch(program):
        real = shutil.which(program, path=project.env["PATH"])
        controls = shlex.quote(str(project.controls))
        shim = project.folder / "shims" / program
        shim.parent.mkdir(exist_ok=True)
        shim.write_text(
            f'#!/bin/sh\necho "start $$ $1" >> {controls}/journal\n'
            f'{shlex.quote(real)} "$@"\nstatus=$?\necho "{program} is done"\n'
            f"while [ -e {controls}/gate ]; do sleep 0.05; done\n"
            f'echo "end $$ $1" >> {controls}/journal\nexit $status\n'
        )
        shim.chmod(0o755)
        project.env["PATH"] = f"{shim.parent}:{project.env['PATH']}"

    return watch
