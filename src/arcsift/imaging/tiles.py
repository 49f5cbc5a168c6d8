"""Rectangles of pixels, and the overlapping tiles that cover an image."""

import math
from typing import NamedTuple


class Box(NamedTuple):
    """Columns x0 to x1 − 1 and rows y0 to y1 − 1."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Box:
        return cls(0, 0, shape[-1], shape[-2])

    @classmethod
    def around(cls, x: float, y: float, radius: float) -> Box:
        low_x, low_y = math.floor(x - radius), math.floor(y - radius)
        return cls(low_x, low_y, math.ceil(x + radius) + 1, math.ceil(y + radius) + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.y1 - self.y0, 0), max(self.x1 - self.x0, 0)

    @property
    def area(self) -> int:
        return math.prod(self.shape)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y0, self.y1), slice(self.x0, self.x1)

    def within(self, outer: Box) -> tuple[slice, slice]:
        """This box as slices of an array that covers `outer`."""
        return slice(self.y0 - outer.y0, self.y1 - outer.y0), slice(self.x0 - outer.x0, self.x1 - outer.x0)

    def clip(self, other: Box) -> Box:
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Box(x0, y0, max(min(self.x1, other.x1), x0), max(min(self.y1, other.y1), y0))

    def union(self, other: Box) -> Box:
        return Box(min(self.x0, other.x0), min(self.y0, other.y0), max(self.x1, other.x1), max(self.y1, other.y1))

    def shift(self, dx: int, dy: int) -> Box:
        return Box(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def grow(self, margin: int) -> Box:
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def holds(self, x: float, y: float) -> bool:
        return self.x0 - 0.5 <= x < self.x1 - 0.5 and self.y0 - 0.5 <= y < self.y1 - 0.5


class Tile(NamedTuple):
    """`box` is what is read. The cores of all tiles cover the image exactly once."""

    box: Box
    core: Box


def _spans(length: int, size: int, overlap: int) -> list[tuple[int, int, int, int]]:
    count = max(1, math.ceil((length - overlap) / (size - overlap)))
    # Equal tiles, no larger than needed: a sliver at the edge would measure its sky badly.
    cuts = [overlap // 2 + round(n * (length - overlap) / count) for n in range(1, count)]
    edges = [0, *cuts, length]
    return [
        (max(low - overlap // 2, 0), min(high + overlap - overlap // 2, length), low, high)
        for low, high in zip(edges, edges[1:])
    ]


def tiles(shape: tuple[int, ...], size: int = 1000, overlap: int = 80) -> list[Tile]:
    """Tiles of at most `size` px that overlap by `overlap` px, row by row."""
    return [
        Tile(Box(x0, y0, x1, y1), Box(core_x0, core_y0, core_x1, core_y1))
        for y0, y1, core_y0, core_y1 in _spans(shape[-2], size, overlap)
        for x0, x1, core_x0, core_x1 in _spans(shape[-1], size, overlap)
    ]
