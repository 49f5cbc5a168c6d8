"""Independent random streams. Each item has its own, so results do not depend on how work is divided."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """Streams of different purposes, such as "train" and "test", never share a state."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), number])
