"""Walking, scanning and hashing files."""
