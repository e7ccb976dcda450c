"""What the environment says of the shared store. No config file has a say in it."""

import os

URL, WRITE, KEY = "SINGLE_FLIGHT_STORE", "SINGLE_FLIGHT_STORE_WRITE", "SINGLE_FLIGHT_STORE_KEY"


class Settings:
    """It has no repr that a traceback could show the key by."""

    def __init__(self, url: str, writes: bool = False, key: bytes = b"") -> None:
        self.url, self.writes, self.key = url, writes, key


def read_settings() -> Settings:
    url, write, key = (os.environ.get(name, "").strip() for name in (URL, WRITE, KEY))
    # A CI expression that is false expands to that word.
    return Settings(url, write.lower() in ("1", "true"), os.fsencode(key))
