"""Which files count."""

import os
import random
import shutil
import socket

import pytest

from single_flight.model.errors import UsageError
from single_flight.system import files
from single_flight.tree import walk


@pytest.fixture(params=["git", "no git"])
def root(request, project):
    if request.param == "no git":
        shutil.rmtree(project.root / ".git")
    return project.root


def test_the_run_bit_counts_and_other_modes_do_not(keys, root):
    assert keys.after(lambda: (root / "input.txt").chmod(0o600)) == ""
    assert keys.after(lambda: (root / "input.txt").chmod(0o700)) == "input.txt changed"


@pytest.mark.parametrize("name", ["a b", "café", "a\nb", "-x", ":(top)x", "[id]", "*", "a\\b"])
def test_odd_names_count(keys, project, root, name):
    path = f"{name}/{name}"
    assert keys.after(lambda: project.write(path, "1")) == f"{path} was added"
    assert keys.after(lambda: project.write(path, "2"), inputs=[name]) == f"{path} changed"


def test_a_name_that_is_not_text_counts(keys, project):
    name = os.fsdecode(b"caf\xe9")
    try:
        project.write(name, "1")
    except OSError:
        pytest.skip("this file system refuses the name")
    assert keys.after(lambda: project.write(name, "2")) == f"{name} changed"


def test_dangling_and_looping_links(keys, project, root):
    (root / "a").symlink_to("b")
    (root / "b").symlink_to("a")
    (root / "up").symlink_to("..")
    (root / "here").symlink_to(".")
    (root / "later").symlink_to("../outside")
    outside = project.folder / "outside"
    assert keys.after(lambda: outside.write_text("1")) == "later was added"
    assert keys.after(lambda: (outside.unlink(), outside.mkdir())) == "later was removed"
    assert keys.after(lambda: (outside / "file").write_text("1")) == "later/file was added"
    assert keys.after(lambda: ((root / "a").unlink(), (root / "a").symlink_to("c"))) == "a changed"


def test_a_link_into_an_ignored_folder_makes_its_files_count(keys, project):
    project.write(".gitignore", "data/")
    project.write("data/rows.csv", "1")
    (project.root / "fixtures").symlink_to("data")
    assert keys.after(lambda: project.write("data/rows.csv", "2")) == "data/rows.csv changed"


def test_fifos_and_sockets_are_never_opened(keys, root, monkeypatch):
    monkeypatch.chdir(root)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as server:
        assert keys.after(lambda: (os.mkfifo("pipe.txt"), server.bind("socket.txt"))) == ""
        (root / "link").symlink_to("pipe.txt")
        assert keys.after(lambda: None, inputs=["pipe.txt", "socket.txt", "link"]) == ""


@pytest.mark.parametrize("becomes", [lambda path: None, os.mkfifo, os.mkdir])
def test_a_file_that_goes_in_the_middle_of_a_scan(keys, project, monkeypatch, becomes):
    path, open_file = project.write("going.txt", "1"), files.open_file

    def swap(name, *more):
        if os.fsdecode(name) == str(path) and path.is_file():
            path.unlink()
            becomes(path)
        return open_file(name, *more)

    monkeypatch.setattr(files, "open_file", swap)
    keys.read()
    assert not path.is_file()
    assert keys.read().digest == keys.from_scratch().digest


def refuse(monkeypatch, module, name, path):
    """As a sandbox does. Modes would not stop root."""
    real = getattr(module, name)

    def refusing(given, *more):
        if not isinstance(given, int) and os.fsdecode(given) == str(path):
            raise PermissionError
        return real(given, *more)

    monkeypatch.setattr(module, name, refusing)


def test_an_unreadable_file_counts_by_its_stamps(keys, project, monkeypatch):
    refuse(monkeypatch, files, "open_file", project.root / "input.txt")
    assert keys.after(lambda: None) == ""
    assert keys.after(lambda: project.write("input.txt", "two")) == "input.txt changed"


def test_a_folder_that_one_caller_cannot_read_still_counts_for_others(keys, project, monkeypatch):
    project.write("private/a.txt", "1")
    with monkeypatch.context() as sandbox:
        refuse(sandbox, os, "scandir", project.root / "private")
        blind = keys.read()
    assert keys.between(blind, keys.read()) == "private/a.txt was added"


def test_an_edit_in_the_same_clock_tick_as_the_scan(keys, project, monkeypatch):
    tick = 200_000_000  # Far longer than a scan, as on a file system with a coarse clock.
    monkeypatch.setattr(files, "changed_at", lambda path: os.stat(path).st_ctime_ns // tick * tick)
    monkeypatch.setattr(files, "_fields", lambda s: (s.st_size, s.st_ctime_ns // tick, s.st_ino))
    keys.read()
    for number in range(3):
        project.write("input.txt", f"a{number}")
        assert keys.after(lambda: project.write("input.txt", "bb")) == "input.txt changed"


COUNTED = """
    gen/a.bin build/a.txt dist/lib.js packages/core/dist/index.mjs .next/types/routes.d.ts local.env
    data/rows.csv .env src/fast.so
"""
UNCOUNTED = """
    .idea/a.txt logs/a.txt htmlcov/a.txt run.log coverage.xml coverage/a.txt .next/cache/a.txt
    .next/dev/server/a.js node_modules/.cache/a.txt env/lib/a.txt src/.a.py.swp a.tsbuildinfo
"""


@pytest.mark.parametrize("committed", [True, False])
def test_which_ignored_files_count(keys, project, committed):
    paths = [*COUNTED.split(), *UNCOUNTED.split()]
    project.write(".gitignore", "\n".join(path.partition("/")[0] for path in paths))
    project.write("env/pyvenv.cfg", "")
    if not committed:
        project.git("rm", "-q", "--cached", "input.txt")
    counted = [path for path in paths if keys.after(lambda path=path: project.write(path, "1"))]
    assert counted == COUNTED.split()


def test_a_large_ignored_file_counts_by_its_stamps(keys, project):
    project.write(".gitignore", "data")
    for path, counts in (("data/big", "data/big changed"), ("big", "")):
        os.truncate(file := project.write(path, ""), 9 << 20)
        assert keys.after(file.touch) == counts


def test_a_tracked_file_counts_wherever_it_is(keys, project):
    paths = ["build/a.bin", "node_modules/a.js", "expected.log"]
    project.write(".gitignore", "*\n")
    project.git("add", "-f", *(project.write(path, "1") for path in paths))
    for path in paths:
        assert keys.after(lambda path=path: project.write(path, "2")) == f"{path} changed"


@pytest.mark.parametrize("config", [".git/config.worktree", "../included"])
def test_an_excludes_file_is_watched_wherever_it_is_set(keys, project, config):
    project.git("config", "extensions.worktreeConfig", "true")
    project.git("config", "include.path", str(project.folder / "included"))
    project.write("a.log", "1")
    rules = project.write("../rules", "*.log")
    setting = f"[core]\nexcludesFile = {rules}"
    assert keys.after(lambda: project.write(config, setting)) == "a.log was removed"
    assert keys.after(lambda: rules.write_text("")) == "a.log was added"


def test_a_nested_worktree_does_not_count(keys, project):
    assert keys.after(lambda: project.git("worktree", "add", "-q", "--detach", "inner")) == ""


def test_inputs_and_exclude(keys, project, root):
    project.write(".gitignore", "*.bin")
    for path in ("src/a.py", "src/b.bin", "src/skip/a.py", "lib/x/a.c", "lib/a.md"):
        project.write(path, "1")
    how = {"inputs": ["src", "lib/**/*.{c,h}"], "exclude": ["src/skip"]}
    paths = "input.txt src/a.py src/b.bin src/skip/a.py lib/x/a.c lib/a.md lib/new.h".split()  # noqa: SIM905
    counted = [path for path in paths if keys.after(lambda p=path: project.write(p, "2"), **how)]
    assert counted == ["src/a.py", "src/b.bin", "lib/x/a.c", "lib/new.h"]


def test_inputs_follow_a_change_to_the_ignore_rules_above_them(keys, project):
    project.write(".gitignore", "*.log")
    project.write("src/a.log", "1")
    said = keys.after(lambda: project.write(".gitignore", ""), inputs=["src"])
    assert said == "src/a.log was added"


@pytest.mark.parametrize("entry", ["nothing", "*.nothing", "{1..99999999}"])
def test_an_input_that_matches_nothing_is_an_error(keys, entry):
    with pytest.raises(UsageError) as error:
        keys.read(inputs=[entry])
    assert entry in str(error.value)


def test_too_many_files_are_refused(keys, project, monkeypatch):
    monkeypatch.setattr(walk, "MOST_FILES", 1)
    project.write("src/a.py", "")
    with pytest.raises(UsageError, match="name the task's inputs"):
        keys.read()


def test_code_that_an_argument_names_counts_wherever_it_is(keys, project):
    test, log = project.folder / "test_it.py", project.folder / "run.log"
    test.write_text("1")
    argv = ["true", f"{test}::test_one", f"--log={log}"]
    assert keys.after(lambda: log.write_text("1"), argv=argv) == ""
    assert keys.after(lambda: test.write_text("2"), argv=argv) == f"{test} changed"


def test_an_unchanged_tree_costs_no_subprocess_and_no_read(keys, project, monkeypatch):
    before = keys.read()
    monkeypatch.setattr("subprocess.Popen", None)
    monkeypatch.setattr("single_flight.tree.files.Reading", None)
    assert keys.read().digest == before.digest


FOLDERS = ["", "src", "src/deep", "gen", "build", "../outside"]
NAMES = ["a.py", "b.py", "c.txt", "d.log", "e.dat", ".env", "src", "deep", "gen"]


def operate(chance, project):
    def pick():
        return project.root / chance.choice(FOLDERS) / chance.choice(NAMES)

    def write():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(chance.choice("123"))

    def forge():
        was = path.stat()
        path.write_text(chance.choice("123"))
        os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))

    def ignore():
        rules = chance.sample(["gen", "build", "*.log", "*.dat", "b.py", ".env"], 3)
        project.write(chance.choice([".gitignore", "src/.gitignore"]), "\n".join(rules))

    path = pick()
    operations = [write, write, write, forge, ignore, path.unlink, path.touch, path.mkdir]
    operations += [lambda: path.rename(pick()), lambda: path.chmod(path.stat().st_mode ^ 0o100)]
    operations += [lambda: path.symlink_to(pick()), lambda: shutil.rmtree(path)]
    operations += [lambda: os.link(path, pick()), lambda: project.git("add", "-A")]
    chance.choice(operations)()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 3))))
def test_the_cached_key_equals_one_from_scratch(keys, project, seed):
    chance = random.Random(seed)
    how = [{}, {"exclude": ["src/deep"]}, {"inputs": ["input.txt", "**/*.{py,txt}"]}][seed % 3]
    digests = set()
    for step in range(50):
        done = 0
        while done < 1 + step % 3:
            try:
                operate(chance, project)
            except OSError:
                continue
            done += 1
        if chance.random() < 0.3:  # A task without reuse shares the index, and reads no content.
            keys.read(reuse=False, **how)
        cached = keys.read(**how)
        assert keys.between(cached, keys.from_scratch(**how)) == "", step
        digests.add(cached.digest)
    assert len(digests) > 5
