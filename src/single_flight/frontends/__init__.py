"""The ways in: the decorator, a command, and the lock block."""
