"""What a result depends on: the identity of its call, and the sources of its reads."""
