"""A third party's plugin with a store and a source. The file `fault` says how it goes wrong."""

import glob
import io
import itertools
import json
import os
import time
from pathlib import Path

from single_flight import api
from single_flight.results.seal import sealed

PLACE = Path(os.environ["CONTROLS"])
FAULT = (PLACE / "fault").read_text()
ASKED = itertools.count(1)


def reach(point):
    if f"{point} raises" == FAULT:
        raise RuntimeError("boom\nagain")
    if f"{point} is slow" == FAULT:
        (PLACE / "reached").touch()
        while (PLACE / "reached").exists():
            time.sleep(0.01)


def forged(result, **fields):
    """As if a flight had stored it, so that the checks behind the seal are reached."""
    return sealed(result._replace(**fields))


def with_output(result, path, **links):
    more = {name: f"link {target}" for name, target in links.items()}
    more[path] = result.outputs["out/file"]
    return forged(result, outputs={**result.outputs, **more})


PASSED = api.Outcome()
LIES = {
    "another verdict": lambda r: r._replace(outcome=PASSED),
    "another identity": lambda r: forged(r, identity="0" * 32, outcome=PASSED),
    "stale reads": lambda r: forged(r, reads=[("assumed", "", "old")], outcome=PASSED),
    "no reads": lambda r: forged(r, reads=[], outcome=PASSED),
    "an empty trace": lambda r: forged(r, reads=[("untraced", "", "")], outcome=PASSED),
    "expired": lambda r: forged(r, stored=r.stored - 7200, outcome=PASSED),
    "from the future": lambda r: forged(r, stored=r.stored + 7200, outcome=PASSED),
    "wrong checksum": lambda r: forged(
        r._replace(checksum="0" * 16), flight=os.urandom(8).hex(), outcome=PASSED
    ),
    "wrong types": lambda r: r._replace(terminals=7, worktree=None),
    "a record": lambda r: r.record(),
    "dots": lambda r: with_output(r, "out/../../escaped"),
    "absolute": lambda r: with_output(r, f"{PLACE}/escaped"),
    "a sibling": lambda r: with_output(r, "escaped"),
    "a link": lambda r: with_output(r, "out/link/escaped", **{"out/link": PLACE}),
    "far below a link": lambda r: with_output(r, "out/link/a/escaped", **{"out/link": PLACE}),
    "outputs as a link": lambda r: forged(r, outputs={"out": f"link {PLACE}"}),
}


class Body(io.BytesIO):
    def read(self, size=-1):
        if self.tell():
            reach("body")
        return super().read(min(size, 4) if FAULT == "body raises" else size)


class Store:
    remote = False

    def results(self, identity):
        reach("results")
        for path in sorted(PLACE.glob(f"{identity}-*.json"), reverse=True):
            result = api.Result.of_record(json.loads(path.read_text()))
            if FAULT == "results never end":
                yield from itertools.repeat(result._replace(identity=""))
            if FAULT == "iterator raises":
                yield result._replace(identity="")
                reach("iterator")
            if FAULT != "results come and go" or next(ASKED) % 3 == 0:
                yield LIES.get(FAULT, lambda r: r)(result)

    def open(self, result):
        reach("open")
        data = (
            PLACE / f"{result.checksum[:16]}.body" if FAULT != "wrong checksum" else PLACE / "fault"
        ).read_bytes()
        return data if FAULT == "body is bytes" else Body(data)

    def put(self, result, body):
        first = next(iter(body), b"")
        reach("put")
        (PLACE / f"{result.checksum[:16]}.body").write_bytes(first + b"".join(body))
        (PLACE / f"{result.identity}-{result.stored}.json").write_text(json.dumps(result.record()))

    def forget(self, result):
        reach("forget")


class Source:
    """The task depends on the file `weather`."""

    name = "weather"

    def facts(self):
        reach("facts")
        now = (PLACE / "weather").read_text()
        return [api.Read(self.name, "sky", object() if FAULT == "facts are objects" else now)]

    def check(self, reads):
        reach("check")
        if FAULT == "check gives true":
            return True
        return None if reads == self.facts() else api.Miss("the weather changed")


@api.hookimpl
def single_flight_store():
    reach("store")
    return "s3://bucket" if FAULT == "store is text" else Store()


@api.hookimpl
def single_flight_source():
    reach("source")
    return 7 if FAULT == "source is a number" else Source()


@api.hookimpl
def single_flight_reuse(key):
    reach("reuse")
    if FAULT == "offers all":
        return [api.Stored(result, Store()) for result in Store().results(key.identity)]
    return {"reuse gives true": True, "reuse declines": api.Miss("not today")}.get(FAULT)


@api.hookimpl
def single_flight_join(call):
    reach("join")
    if FAULT == "offers all":
        headers = glob.glob(f"{call.root}/.single-flight/**/*.header", recursive=True)
        headers += glob.glob(f"{PLACE}/*.header")
        return [api.Running(path.removesuffix(".header")) for path in headers]
    nowhere = api.Running("/nowhere")
    return {
        "join gives none": [api.Running(None)],
        "join never ends": itertools.repeat(nowhere),
    }.get(FAULT)


@api.hookimpl
def single_flight_run(call):
    reach("run")
    return {
        "run wraps": api.Command(["env", "WRAPPED=yes", *call.work.argv]),
        "run gives a verdict": PASSED,
        "run gives no words": api.Command([]),
    }.get(FAULT)


@api.hookimpl
def single_flight_observe():
    reach("observe")
