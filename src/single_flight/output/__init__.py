"""The caller's console, a flight's log, and playing one to the other."""
