"""Stored results: the local store, and recording and restoring outputs."""
