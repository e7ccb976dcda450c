import random

import pytest

from single_flight.output import log


@pytest.mark.parametrize("seed", range(20))
def test_frames_come_out_the_same_however_the_bytes_are_cut(seed):
    chance = random.Random(seed)
    kinds = chance.choices([1, 2, log.NOTE, log.READY], k=30)
    written = [(kind, chance.randbytes(chance.choice([0, 1, 5, 40]))) for kind in kinds]
    data = b"".join(log.frame(*each) for each in written)
    cuts = sorted(chance.choices(range(len(data)), k=chance.choice([0, 10, 500])))
    frames = log.Frames()
    pieces = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    read = [each for piece in pieces for each in frames.feed(piece)]

    def flat(frames):
        """Output byte by byte, and any other frame whole."""
        return [(k, item) for k, text in frames for item in (text if k < log.NOTE else [text])]

    assert flat(read) == flat(written)
