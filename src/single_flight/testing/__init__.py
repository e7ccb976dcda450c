"""Conformance suites for plugins. They need pytest, and the one for latches needs `fork`."""

lazy from single_flight.testing.latches import LatchConformance
lazy from single_flight.testing.stores import StoreConformance

__all__ = ["LatchConformance", "StoreConformance"]
