"""Makes the outputs what a result says, touching only files that we recorded."""

import contextlib
import mmap
import os
import sys
from typing import BinaryIO
lazy import shutil

from single_flight.model.result import Result
from single_flight.output.console import write_all
from single_flight.results.outputs import Outputs, content_checksum
from single_flight.results.restore_plan import FOLDER, LINK, Plan, Refused
from single_flight.system import files
from single_flight.system.cores import Spread
from single_flight.workspace import state

_BLOCK = 1 << 20
_MOST_MAPPED = 16 << 20


def restore(outputs: Outputs, result: Result, body: BinaryIO) -> int:
    """Returns how many files it wrote. The caller holds the task's locks."""
    plan = outputs.plan(result)
    try:
        with _mapped(body) as stored:
            _carry_out(plan, outputs, result, stored)
    except OSError as error:
        raise Refused(f"its outputs cannot be restored: {error.strerror}") from None
    except LookupError, TypeError, ValueError:
        raise Refused("its stored outputs are damaged") from None
    return sum(not identity.startswith(FOLDER) for identity in plan.create.values())


def _mapped(body: BinaryIO) -> contextlib.AbstractContextManager[bytes | mmap.mmap]:
    """Processes side by side would share a descriptor's position, and a map has none."""
    if not os.fstat(body.fileno()).st_size:
        return contextlib.nullcontext(b"")
    return mmap.mmap(body.fileno(), 0, access=mmap.ACCESS_READ)


def _carry_out(plan: Plan, outputs: Outputs, result: Result, stored: bytes | mmap.mmap) -> None:
    """Nothing in the outputs is touched until every new file is written and verified."""
    stage, root = outputs.stage, outputs.root
    _remove(stage)
    state.make_parent(f"{stage}/file")
    try:
        staged, tops = _lay_out(plan.create, stage)
        placed = ((place, plan.create[path]) for path, place in staged.items())
        rest = [(place, identity) for place, identity in placed if not identity.startswith(FOLDER)]
        Spread(lambda share: _fill(rest[share], result, stored), len(rest), 200).parts()
        if outputs.plan(result) != plan:  # Staging takes time, and users take no locks.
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


def _fill(identities: list[tuple[str, str]], result: Result, stored: bytes | mmap.mmap) -> bytes:
    mapped = 0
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
                if (mapped := mapped + len(block)) > _MOST_MAPPED:
                    mapped = 0
                    _drop_pages(stored)
        finally:
            os.close(fd)
        if checksum.hexdigest() != digest:
            raise Refused("its stored outputs are damaged")
        os.chmod(path, mode)
    return b""


def _drop_pages(stored: bytes | mmap.mmap) -> None:
    """What has been read of a map counts as the process's memory."""
    if sys.platform != "win32" and isinstance(stored, mmap.mmap):
        stored.madvise(mmap.MADV_DONTNEED)


def _remove(stage: str) -> None:
    try:
        os.rmdir(stage)
    except OSError:
        if os.path.isdir(stage):
            shutil.rmtree(stage, ignore_errors=True)
