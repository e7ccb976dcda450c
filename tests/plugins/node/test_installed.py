"""Installed packages, laid out by hand. `test_managers.py` has the managers do it."""

import json

import pytest


def install(project, path, version):
    project.write(f"{path}/package.json", json.dumps({"version": version}))


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("node_modules/@types/a", "@types/a 1 → 2, node_modules changed"),
        ("node_modules/a/node_modules/b", "node_modules changed"),
        ("../node_modules/a", "../node_modules changed, a 1 → 2"),
        ("web/node_modules/a", "a 1 → 2, web/node_modules changed"),
    ],
)
def test_a_new_version_is_a_miss(keys, project, path, said):
    project.write("web/package.json", "{}")
    install(project, path, "1")
    assert keys.after(lambda: install(project, path, "2")) == said


def test_what_buns_isolated_packages_lead_to_counts(keys, project):
    store = project.root / "node_modules/.bun"
    for name, version in ("a1", "b1", "b2"):
        install(project, store / f"{name}@{version}/node_modules/{name}", version)
    (store.parent / "a").symlink_to(".bun/a@1/node_modules/a")
    link = store / "a@1/node_modules/b"
    link.symlink_to("../../b@1/node_modules/b")

    def upgrade():
        link.unlink()
        link.symlink_to("../../b@2/node_modules/b")

    assert keys.after(upgrade) == "node_modules changed"
    assert keys.after(lambda: install(project, store / "unused@1/node_modules/unused", "1")) == ""


def test_a_tools_cache_in_node_modules_is_a_hit(keys, project):
    assert keys.after(lambda: project.write("node_modules/.cache/a", "")) == ""
    install(project, "node_modules/a", "1")
    assert keys.after(lambda: project.write("node_modules/.vite/a", "")) == ""


def test_what_a_linked_package_has_built_counts(keys, project):
    library = project.folder / "library"
    project.git("init", "-q", library)
    project.write("../library/.gitignore", "dist")
    install(project, "../library", "1")
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/library").symlink_to(library)
    assert keys.after(lambda: project.write("../library/dist/a.js", "")) == f"{library} changed"


def test_a_generated_prisma_client_counts(keys, project):
    install(project, "node_modules/@prisma/client", "1")
    said = keys.after(lambda: project.write("node_modules/.prisma/client/schema.prisma", "model"))
    assert said == "node_modules changed"


def test_a_warm_key_reads_no_package(keys, project, monkeypatch):
    install(project, "node_modules/a", "1")
    before = keys.read()
    monkeypatch.setattr("single_flight.tree.memo.Memo", None)
    assert keys.read().digest == before.digest


def test_npms_record_is_equal_in_worktrees_of_other_names(keys, project):
    roots = [project.root, project.worktree("other")]
    for root in roots:
        record = {"name": root.name, "lockfileVersion": 3}
        project.write(root / "node_modules/.package-lock.json", json.dumps(record, indent=2))
    assert not keys.between(*(keys.read(folder=root) for root in roots))


def test_a_package_that_patch_package_edits_counts(keys, project):
    install(project, "node_modules/@a/b", "1")
    project.write("patches/@a+b+1.patch", "+++ b/node_modules/@a/b/dist/index.js\n")
    said = keys.after(lambda: project.write("node_modules/@a/b/dist/index.js", "patched"))
    assert said == "node_modules/@a/b changed"
