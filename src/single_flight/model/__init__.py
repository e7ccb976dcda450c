"""Plain immutable data, and the interfaces that plugins implement."""
