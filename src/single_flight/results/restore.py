"""Makes the outputs what a result says, touching only files that we recorded."""

import contextlib
import mmap
import os
lazy import shutil

from single_flight import state
from single_flight.console import write_all
from single_flight.flights.flight import flights_of
from single_flight.keys.key import Key
from single_flight.model import Call
from single_flight.results.outputs import Outputs, content_checksum
from single_flight.results.restore_plan import FOLDER, LINK, Plan, Refused
from single_flight.results.store import Result
from single_flight.system import files
from single_flight.system.cores import Spread
lazy from single_flight.locks.queueing import queue_to_restore

_BLOCK = 1 << 20


def restore(call: Call, key: Key, result: Result) -> int | None:
    """Returns how many files it wrote, or None if an input changed while it waited."""
    if not any(flight.is_live() for flight, _ in flights_of(call.site, call.task.name)):
        plan = plan_for(Outputs(call), result)
        if not plan.remove and not plan.create:
            return 0
    turn = queue_to_restore(call)
    try:
        while not turn.take():
            pass
        if turn.waited and call.keys.read().digest != key.digest:
            return None
        outputs = Outputs(call)
        plan = plan_for(outputs, result)
        try:
            _carry_out(plan, outputs, result, call.site.task_folders(call.task.name)[0])
        except OSError as error:
            raise Refused(f"its outputs cannot be restored: {error.strerror}") from None
        return sum(not identity.startswith(FOLDER) for identity in plan.create.values())
    finally:
        call.progress.waited += turn.waited
        turn.release()


def plan_for(outputs: Outputs, result: Result) -> Plan:
    return outputs.plan(result.outputs, result.bystanders)


def _carry_out(plan: Plan, outputs: Outputs, result: Result, folder: str) -> None:
    """Nothing in the outputs is touched until every new file is written and verified."""
    stage, root = f"{folder}/stage", outputs.root
    _remove(stage)
    state.make_parent(f"{stage}/file")
    try:
        staged, tops = _lay_out(plan.create, stage)
        placed = ((place, plan.create[path]) for path, place in staged.items())
        rest = [(place, identity) for place, identity in placed if not identity.startswith(FOLDER)]
        Spread(lambda share: _fill(rest[share], result), len(rest), 200).parts()
        if plan_for(outputs, result) != plan:  # Staging takes time, and users take no locks.
            raise Refused("its outputs changed while they were being restored")
        for path in sorted(plan.remove, reverse=True):
            if plan.remove[path].startswith(FOLDER):
                with contextlib.suppress(OSError):  # It may hold a bystander.
                    os.rmdir(f"{root}/{path}")
            elif plan.create.get(path, FOLDER).startswith(FOLDER):
                os.unlink(f"{root}/{path}")
        for parent in {path.rpartition("/")[0] for path in tops} - plan.kept.keys():
            os.makedirs(f"{root}/{parent}", exist_ok=True)
        for path in tops:
            os.replace(staged[path], f"{root}/{path}")
        for path in reversed(staged):
            identity = plan.create[path]
            if identity.startswith(FOLDER):
                os.chmod(f"{root}/{path}", int(identity.removeprefix(FOLDER), 8))
            plan.kept[path] = outputs.restored(path, identity, result.traced)
        outputs.save(plan.kept)
    finally:
        _remove(stage)


def _lay_out(create: dict[str, str], stage: str) -> tuple[dict[str, str], list[str]]:
    """Each path's place on the stage, and the paths to move. A new folder moves as a whole."""
    staged: dict[str, str] = {}
    tops: list[str] = []
    for path in sorted(create):
        parent, _, name = path.rpartition("/")
        if parent in staged:
            staged[path] = f"{staged[parent]}/{name}"
        else:
            staged[path] = f"{stage}/{len(tops)}"
            tops.append(path)
        if create[path].startswith(FOLDER):
            os.mkdir(staged[path])
    return staged, tops


def _fill(identities: list[tuple[str, str]], result: Result) -> bytes:
    # Processes side by side share a descriptor's position, and a map has none.
    with mmap.mmap(result.fd, 0, access=mmap.ACCESS_READ) as stored:
        for path, identity in identities:
            if identity.startswith(LINK):
                os.symlink(identity.removeprefix(LINK), path)
                continue
            _, octal, digest = identity.split()
            mode, (start, size) = int(octal, 8), result.contents[digest]
            checksum = content_checksum(mode)
            fd = files.open_file(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            try:
                for at in range(start, start + size, _BLOCK):
                    block = stored[at : min(at + _BLOCK, start + size)]
                    checksum.update(block)
                    write_all(fd, block)
            finally:
                os.close(fd)
            if checksum.hexdigest() != digest:
                raise Refused("its stored outputs are damaged")
            os.chmod(path, mode)
    return b""


def _remove(stage: str) -> None:
    try:
        os.rmdir(stage)
    except OSError:
        if os.path.isdir(stage):
            shutil.rmtree(stage, ignore_errors=True)
