"""Checks learned reads against the world, as few of them by themselves as can be."""

import contextlib
from collections.abc import Sequence

from single_flight import api
from single_flight_learn.proof import Proof
from single_flight_learn.world import World


class Checker:
    """One look at the world, for any number of results."""

    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        options = call.options
        self._world = world = World(call, workspace)
        meaning = [
            call.task.name,
            str(call.arguments),
            call.task.folder,
            options.exclude,
            options.outputs,
        ]
        self._proof = Proof(workspace, [meaning, workspace.landmarks, world.names.home.hex()])
        self._suspects: list[str] = []  # The names that other results have failed at.

    def check(self, reads: Sequence[api.Read]) -> api.Miss | None:
        text = "".join(text for _, text in api.Reads.of(reads).runs)
        try:
            change = self._first_difference(self._suspect_rows(text))
            return api.Miss.of([change]) if change else self._check_all(text)
        finally:
            self._world.digests.save()

    def _check_all(self, text: str) -> api.Miss | None:
        # A flight around this call learns these reads only by seeing each of them checked.
        rows = text.split("\0")[:-1] if _is_traced() else self._proof.doubtful(text)
        change = self._first_difference(rows)
        self._proof.save(text)
        return api.Miss.of([change] if change else [])

    def _first_difference(self, rows: list[str]) -> api.Change | None:
        for row in rows:
            was, _, name = row.partition("\n")
            witness = self._proof.witness(self._world.witness_of(name, was))
            if change := self._world.difference(name, was):
                self._suspects += [name] * (name not in self._suspects)
                return change
            self._proof.held[row] = witness
        return None

    def _suspect_rows(self, text: str) -> list[str]:
        ends = (text.find(f"\n{name}\0") for name in self._suspects)
        return [
            text[text.rfind("\0", 0, end) + 1 : text.index("\0", end)] for end in ends if end >= 0
        ]


def _is_traced() -> bool:
    with contextlib.suppress(OSError), open("/proc/self/status", "rb", buffering=0) as status:
        return b"\nTracerPid:\t0\n" not in status.read(1024)
    return True
