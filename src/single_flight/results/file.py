"""A result as one file: its body, then its record, and last the record's length."""

import contextlib
import os
from collections.abc import Iterable

from single_flight.model.reads import Reads
from single_flight.model.result import Result
from single_flight.output.log import blocks
from single_flight.system import files
from single_flight.workspace import state

_FOOT = 8


def write_result(path: str, result: Result, body: Iterable[bytes]) -> int:
    """Put the file in place once it is whole, and return its size."""
    draft = f"{path}.{os.urandom(4).hex()}.draft"
    try:
        with open(state.create(draft), "wb") as file:
            file.writelines(body)
            runs = Reads.of(result.reads).runs
            fields = result._replace(reads=()).record() | {"sources": [run[0] for run in runs]}
            texts = [text.encode(errors="surrogatepass") for _, text in runs]
            record = b"".join(state.pack(fields, texts))
            file.write(record + len(record).to_bytes(_FOOT))
            size = file.tell()
        files.replace(draft, path)
    finally:
        state.remove(draft)
    return size


def read_result(path: str) -> Result | None:
    """Nothing, if the file is missing, damaged, of another version, or another user's."""
    with contextlib.suppress(OSError), open(path, "rb", 0, opener=files.open_file) as file:
        status = os.fstat(file.fileno())
        end = status.st_size - _FOOT
        size = int.from_bytes(b"".join(blocks(file, end, _FOOT)))
        trusted = files.is_mine(status) and size <= end
        if trusted and (found := state.unpack(b"".join(blocks(file, end - size, size)))):
            fields, texts = found[0], (text.decode(errors="surrogatepass") for text in found[1])
            reads = Reads(zip(fields.pop("sources", ()), texts, strict=True))
            return Result.of_record(fields)._replace(reads=reads)
    return None
