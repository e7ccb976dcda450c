"""Every patch of the interpreter, for functions that run in their caller's process."""
