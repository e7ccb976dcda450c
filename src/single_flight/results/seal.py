"""Shows whether a store has given a result back as it was put. It catches faults, not forgers."""

from single_flight.model.reads import Reads
from single_flight.model.result import Result
from single_flight.workspace import state


def sealed(result: Result) -> Result:
    """The result, with the digest of all its fields after its log's checksum."""
    checksum = result.checksum.partition(" ")[0]
    seal = state.digest(
        [result._replace(checksum=checksum, reads=()).record(), reads_digest(result)]
    )
    return result._replace(checksum=f"{checksum} {seal}")


def reads_digest(result: Result) -> list[str]:
    runs = Reads.of(result.reads).runs
    return [
        state.digest(f"{source}\0{text}".encode(errors="surrogatepass")) for source, text in runs
    ]


def is_intact(result: Result) -> bool:
    return type(result) is Result and sealed(result).checksum == result.checksum
