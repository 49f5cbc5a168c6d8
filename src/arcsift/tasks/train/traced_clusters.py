"""Real images of clusters whose arcs have been traced by hand, for training and for measuring the arc finder."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arcsift.errors import InputError
from arcsift.imaging.findings import points_along
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.pixels import held_in_memory
from arcsift.inputs.layers import OpenFiles
from arcsift.inputs.reader import Reader
from arcsift.inputs.user_tables import numbers, read_user_table
from arcsift.settings import SearchSettings
from arcsift.tasks.search.index import input_files, readable_images

ON_TRACE_ARCSEC = 1.0
MOST_MEGAPIXELS = 40


class Cluster(NamedTuple):
    """`arcs` are the (x, y) of the arcs that count. Findings within `reach_px` of `lensed` are not false."""

    name: str
    frame: Frame
    arcs: list[np.ndarray]
    lensed: np.ndarray
    reach_px: float


def _ridge(path: Path, text: str) -> np.ndarray:
    try:
        return points_along(np.array(text.split(), float).reshape(-1, 2))
    except ValueError:
        raise InputError(f"{path}: the ridge '{text}' is not a list of x y pairs") from None


def traced_clusters(path: Path, settings: SearchSettings) -> Iterator[Cluster]:
    """From a table of `file, ridge`, and perhaps `pixel_scale` and `kind`. A `doubtful` arc counts neither way."""
    for rows in read_user_table(path, needed=["file", "ridge"]).group_by("file").groups:
        search, file = settings, path.parent / rows["file"][0]
        if "pixel_scale" in rows.colnames and rows["pixel_scale"][0] is not np.ma.masked:
            scale = numbers(rows[:1], "pixel_scale", path, 1e-3, 100, "arcsec")[0]
            search = search.model_copy(update={"pixel_scale": scale})
        image, *others = readable_images(input_files([file], search), search)
        if others or image.megapixels > MOST_MEGAPIXELS:
            raise InputError(f"{file}: a labelled cluster must be one image of at most {MOST_MEGAPIXELS} megapixels")
        with OpenFiles() as files:
            pixels = Reader(image, files, search).pixels
            frame = read_frame(held_in_memory(pixels, pixels.box))
        ridges = [_ridge(path, str(text)) for text in rows["ridge"]]
        sure = [ridge for ridge, row in zip(ridges, rows) if row.get("kind") != "doubtful"]
        yield Cluster(file.name, frame, sure, np.vstack(ridges), ON_TRACE_ARCSEC / frame.source.pixel_scale)
