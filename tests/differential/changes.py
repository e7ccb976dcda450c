"""Random changes to a tool's project."""

import itertools
import os
import shutil
import time

UNREAD = {"README.md": "text @\n", "docs/guide.md": "text @\n", "docs/local.md": "text @\n"}
WEIGHTS = {
    "edit": 4, "edit_in_disguise": 2, "add": 3, "delete": 2, "rename": 1, "chmod": 1,
    "retarget": 2, "stage": 2, "commit": 2, "change_ignored": 2, "go_back": 8, "change_unread": 9,
}  # fmt: skip


class Changes:
    """Each method in WEIGHTS makes one change and names its path, or gives None if it cannot."""

    def __init__(self, project, tool, random, learned):
        self._project, self._tool, self._random = project, tool, random
        self._root = project.root
        self._texts = tool.sources | tool.spare | (tool.outside if learned else {})
        self._states = []
        # Python and mypy compare whole seconds, and would miss quick edits by themselves.
        self._seconds = itertools.count(int(time.time()) - 10**6, 2)
        ignored = ["local*", *tool.caches]
        project.write(".gitignore", "\n".join(ignored) + "\n")
        for name, text in tool.fixed.items():
            self._put(name, text)
        for name, text in (tool.sources | tool.outside | UNREAD).items():
            self._put(name, text.replace("@", "0"))
        (self._root / tool.link[0]).symlink_to(tool.link[1])
        project.commit()

    def make_one(self):
        while True:
            [kind] = self._random.choices(list(WEIGHTS), list(WEIGHTS.values()))
            if what := getattr(self, kind)():
                return f"{kind} {what}"

    def remember(self):
        files = {name: self._read(name) for name in self._texts | UNREAD}
        self._states.append((files, os.readlink(self._root / self._tool.link[0])))

    def drop_caches(self):
        for name in self._tool.caches:
            for path in [*self._root.rglob(name), *self._root.parent.glob(f"sibling/{name}")]:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def edit(self):
        return (name := self._pick(present=True)) and self._rewrite(name)

    def edit_in_disguise(self):
        """It keeps the size and the time. That would fool the tool's own cache, which so goes."""
        if name := self._pick(present=True):
            was = (self._root / name).stat()
            self._rewrite(name)
            os.utime(self._root / name, ns=(was.st_atime_ns, was.st_mtime_ns))
            self.drop_caches()
        return name

    def add(self):
        return (name := self._pick(present=False)) and self._rewrite(name)

    def delete(self):
        if name := self._pick(present=True):
            self._remove(name)
        return name

    def rename(self):
        old, new = self._pick(present=True), self._pick(present=False)
        if not old or not new or os.path.splitext(old)[1] != os.path.splitext(new)[1]:
            return None
        (self._root / new).parent.mkdir(parents=True, exist_ok=True)
        (self._root / old).rename(self._root / new)
        self._touch(self._root / new)
        return f"{old} to {new}"

    def chmod(self):
        if name := self._pick(present=True):
            (self._root / name).chmod((self._root / name).stat().st_mode ^ 0o111)
        return name

    def retarget(self):
        return self._point(self._random.choice(self._tool.link[1:]))

    def stage(self):
        self._project.git("add", "-A")
        return "all"

    def commit(self):
        message = f"work {self._random.randrange(100)}"
        self._project.git("commit", "-q", "--allow-empty", "-m", message)
        return message

    def change_ignored(self):
        name = self._random.choice([name for name in self._texts if "local" in name])
        if self._read(name) and self._random.random() < 0.5:
            self._remove(name)
            return f"{name}, now gone"
        return self._rewrite(name)

    def change_unread(self):
        return self._rewrite(self._random.choice(list(UNREAD)))

    def go_back(self):
        files, target = self._random.choice(self._states[-4:])
        moved = [name for name, was in files.items() if self._read(name) != was]
        for name in moved:
            if files[name]:
                self._put(name, files[name][0]).chmod(files[name][1])
            else:
                self._remove(name)
        return " ".join(filter(None, [*moved, self._point(target)]))

    def _pick(self, present):
        names = [name for name in self._texts if (self._root / name).exists() == present]
        return self._random.choice(names) if names else None

    def _read(self, name):
        path = self._root / name
        return (path.read_text(), path.stat().st_mode) if path.exists() else None

    def _rewrite(self, name):
        texts = [(self._texts | UNREAD)[name].replace("@", digit) for digit in "0123"]
        was = self._read(name)
        self._put(name, self._random.choice([t for t in texts if not was or t != was[0]]))
        return name

    def _put(self, name, text):
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self._touch(path)
        return path

    def _remove(self, name):
        path = self._root / name
        path.unlink()
        if name.count("/") > 1 and name[0] != "." and not any(path.parent.iterdir()):
            path.parent.rmdir()

    def _point(self, target):
        link = self._root / self._tool.link[0]
        if os.readlink(link) == target:
            return None
        link.unlink()
        link.symlink_to(target)
        if link.exists():
            self._touch(link)
        return f"{link.name} to {target}"

    def _touch(self, path):
        """A source must be newer than what was built from it, so those keep the real time."""
        os.utime(path, None if self._tool.product else (next(self._seconds),) * 2)
