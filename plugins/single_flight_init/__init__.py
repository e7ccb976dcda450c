"""`single-flight init`. Every call loads this hook, so it imports next to nothing."""

lazy from pathlib import Path

from single_flight import api
lazy from single_flight_init.findings import missing_hooks


@api.hookimpl
def single_flight_findings(root: str, config: api.Config) -> list[api.Finding]:
    return list(missing_hooks(Path(root))) if config.guard else []
