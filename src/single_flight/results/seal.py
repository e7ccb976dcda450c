"""Shows whether a store has given a result back as it was put. It catches faults, not forgers."""

from single_flight.model.result import Result
from single_flight.workspace import state


def sealed(result: Result) -> Result:
    """The result, with the digest of all its fields after its log's checksum."""
    checksum = result.checksum.partition(" ")[0]
    seal = state.digest(result._replace(checksum=checksum).record())
    return result._replace(checksum=f"{checksum} {seal}")


def is_intact(result: Result) -> bool:
    return type(result) is Result and sealed(result).checksum == result.checksum
