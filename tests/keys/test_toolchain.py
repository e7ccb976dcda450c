"""Programs and Python packages."""

import json
import shutil

import pytest

from single_flight.workspace import state


def install(prefix, name, version, kind="site"):
    """Leave what an installer leaves, and return the package's metadata folder."""
    packages = prefix / f"lib/python3.12/{kind}-packages"
    for old in packages.glob(f"{name}-*"):
        shutil.rmtree(old)
    (packages / f"{name}-{version}.dist-info").mkdir(parents=True)
    return packages / f"{name}-{version}.dist-info"


def program(path, text="#!/bin/sh\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def virtualenv(prefix, version="3.12.1"):
    program(prefix / "bin/python")
    (prefix / "pyvenv.cfg").write_text(f"version = {version}\n")
    install(prefix, "mypy", "1.9")
    return prefix


BARE = {"VIRTUAL_ENV": None, "CONDA_PREFIX": None, "PATH": "/nowhere"}


@pytest.mark.parametrize("place", [".venv", "venv", "../.venv", "backend/.venv"])
def test_the_projects_virtualenv_counts_though_it_is_not_active(keys, project, place):
    project.write("backend/pyproject.toml", "")
    prefix = virtualenv(project.root / place)
    assert keys.after(lambda: install(prefix, "mypy", "1.10"), env=BARE) == "mypy 1.9 → 1.10"


def test_the_virtualenv_of_the_program_counts(keys, project):
    prefix = virtualenv(project.folder / "tools/mypy")
    (project.folder / "mypy").symlink_to(program(prefix / "bin/mypy"))
    said = keys.after(lambda: install(prefix, "stubs", "1"), argv=["../mypy"], env=BARE)
    assert said == "stubs was added"


def test_another_python_is_a_miss(keys, project):
    prefix = virtualenv(project.root / ".venv")
    assert keys.after(lambda: virtualenv(prefix, "3.12.2"), env=BARE) == "Python 3.12.1 → 3.12.2"


def test_a_package_counts_though_another_environment_has_it_too(keys, project):
    active, own = virtualenv(project.folder / "active"), virtualenv(project.root / ".venv")
    install(active, "six", "1")
    env = BARE | {"VIRTUAL_ENV": str(active)}
    assert keys.after(lambda: install(own, "six", "1"), env=env) == "six in .venv was added"


@pytest.mark.parametrize(
    ("python", "prefix", "kind"),
    [
        ("usr/bin/python3", "usr/local", "dist"),
        ("usr/bin/python3", "user", "site"),
        ("pyenv/shims/python", "pyenv/versions/3.12.1", "site"),
        ("mise/shims/python", "mise/installs/python/3.12.1", "site"),
    ],
)
def test_an_install_outside_any_virtualenv_is_a_miss(keys, project, python, prefix, kind):
    path = program(project.folder / python).parent
    env = BARE | {"PATH": str(path), "PYTHONUSERBASE": str(project.folder / "user")}
    said = keys.after(lambda: install(project.folder / prefix, "six", "1", kind), env=env)
    assert said == "six was added"


def test_the_source_of_an_editable_package_counts(keys, project):
    library = project.write("../my library/a.py", "1").parent.resolve()
    origin = {"url": library.as_uri(), "dir_info": {"editable": True}}
    metadata = install(virtualenv(project.root / ".venv"), "library", "1")
    (metadata / "direct_url.json").write_text(json.dumps(origin))
    assert keys.after(lambda: (library / "a.py").write_text("2")) == f"{library} changed"
    assert keys.after(lambda: (library / "a.py").write_text("3"), exclude=["../my library"]) == ""


def test_a_rebuilt_package_of_one_version_is_a_miss(keys, project):
    metadata = install(virtualenv(project.root / ".venv"), "library", "1")
    (metadata / "direct_url.json").write_text('{"url": "file:///library.whl"}')
    said = keys.after(lambda: (metadata / "RECORD").write_text("a.py,sha256=2,1"), env=BARE)
    assert said.startswith("library 1 (build ")


def test_a_changed_program_is_a_miss(keys, project):
    tool = program(project.folder / "tool")
    said = keys.after(lambda: program(tool, "#!/bin/sh\nfalse"), argv=["sh", "-c", "true; ../tool"])
    assert said == "program tool changed"


def test_a_program_that_one_caller_cannot_read_still_counts_for_others(keys, project, monkeypatch):
    tool, read = program(project.root / "bin/tool"), state.read
    how = {"env": {"PATH": str(tool.parent)}, "exclude": ["bin"]}

    def after_a_blind_caller():
        with monkeypatch.context() as sandbox:
            sandbox.setattr(state, "read", lambda path: b"" if path == str(tool) else read(path))
            keys.read(**how)
        return keys.read(**how)

    before = after_a_blind_caller()
    program(tool, "#!/bin/sh\nfalse")
    assert keys.between(before, after_a_blind_caller()) == "PATH differs"


def test_a_program_that_comes_to_a_remembered_path_is_a_miss(keys, project):
    folder = program(project.folder / "bin/tool").parent
    env = {"PATH": str(folder)}
    assert keys.after(lambda: None, env=env) == ""
    assert keys.after(lambda: program(folder / "other"), env=env) == "PATH differs"
    assert keys.after(lambda: (folder / "other").chmod(0o600), env=env) == "PATH differs"


def test_an_ignored_program_on_path_counts(keys, project):
    project.write(".gitignore", "bin")
    tool = program(project.root / "bin/tool")
    env = {"PATH": str(tool.parent)}
    assert (
        keys.after(lambda: program(tool, "#!/bin/sh\nfalse"), env=env)
        == "bin/tool changed, PATH differs"
    )
