"""The wiring: it loads plugins, performs a call, and leads and finishes a flight."""
