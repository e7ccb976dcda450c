"""A result that is well wrapped, and wrong inside, is a miss that writes nothing."""

import shutil

from single_flight.api import Read, Workspace, load_config
from single_flight.results.local import LocalStore
from single_flight.results.seal import sealed
from single_flight_remote.lookup import _AT_ONCE
from single_flight_remote.settings import Settings
from single_flight_remote.store import SharedStore


def test_wrong_results_are_passed_over(project, machine, monkeypatch):
    project.env["HOME"] = str(project.folder / "home")
    build = ["sh", "-c", "mkdir -p out; cp input.txt out/a; echo built"]
    call = project.task("command", build, outputs="out")
    project.run(call, env={"SINGLE_FLIGHT_STORE_WRITE": None})
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    local = LocalStore(Workspace(str(project.root), load_config(str(project.root)), latch=None))
    [good] = local.results(next(project.cache.glob("store/*")).name)
    with local.open(good) as file:
        body = file.read(good.log_size + len("one"))

    def output(path, identity=good.outputs["out/a"]):
        return {"outputs": {**good.outputs, path: identity}}

    def read(name):
        return {"reads": [*good.reads, Read("file", name, "")]}

    wrong = [
        *map(output, ["out/../../escaped", f"{project.folder}/escaped", "escaped"]),
        *(output("out/escaped", f"link {to}") for to in ("/etc", "../.git", "x/../a")),
        output("out/escaped", good.outputs["out/a"].replace("file ", "file 4")),
        read("../home/.netrc"),
        {"outcome": good.outcome._replace(seconds="long")},
        {"outcome": good.outcome._replace(status=1)},
        {"outcome": good.outcome._replace(value={"os.system": "true"})},
        {"landmarks": {"home": "{"}},
        {"contents": {digest: [0, 3] for digest in good.contents}},
        {"stored": good.stored + 7200},
    ]
    assert len(wrong) + 2 <= _AT_ONCE  # A lookup looks at no more.
    store = SharedStore(Settings(project.env["SINGLE_FLIGHT_STORE"], writes=True))
    for number, fields in enumerate(wrong):
        store.put(sealed(good._replace(flight=f"wrong{number}", **fields)), [body])
    for name, data in (("log", body.replace(b"built", b"wrong")), ("file", body[:-1] + b"x")):
        store.put(sealed(good._replace(flight=name)), [data])
    laptop = machine(SINGLE_FLIGHT_STORE_WRITE=None)
    caller = project.run(call, **laptop)
    assert (caller.how, caller.status, caller.out) == ("running", 0, "built\n"), caller
    assert len(caller.err.splitlines()) == 2 and not [*project.folder.rglob("escaped")]
    assert len([*project.folder.glob("laptop-cache/store/*/*")]) == 1

    shutil.rmtree(project.folder / "état partagé/1")
    store.put(sealed(good._replace(stored=good.stored + 200)), [body])  # Its clock is ahead.
    assert project.run(call, **machine()).how == "reused"
