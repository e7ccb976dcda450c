"""Conformance suites for plugins. They need pytest, and the one for latches needs `fork`."""

import sys

lazy from single_flight.testing.stores import StoreConformance as StoreConformance

if sys.platform != "win32":
    lazy from single_flight.testing.latches import LatchConformance as LatchConformance
