from reading import keys  # noqa: F401
