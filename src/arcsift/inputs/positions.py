"""Users' tables of positions: known lenses and places to search."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePath

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astropy.wcs import WCS
from scipy.spatial import KDTree

from arcsift.errors import InputError
from arcsift.files import file_stamp
from arcsift.inputs.astrometry import icrs_vectors, unit_vectors
from arcsift.inputs.coordinates import position_columns, sky_positions
from arcsift.inputs.user_tables import NAME_COLUMNS, listed, numbers, read_as_saved, with_plain_names


def names_file(written: str, image: str) -> bool:
    """Whether a table's `image` cell means this image: every folder that the cell names must agree."""
    parts = tuple(part for part in PurePath(written).parts if part != "..")
    spellings = os.path.abspath(image), os.path.realpath(image)  # noqa: PTH100
    return os.path.realpath(written) in spellings or any(
        PurePath(each).parts[-len(parts) :] == parts for each in spellings
    )


@dataclass
class Positions:
    """Each row is placed by `ra, dec` where it has them, and otherwise by `x, y` in `image` (or in every image)."""

    table: Table
    """As the user saved it."""
    ra: np.ndarray
    dec: np.ndarray
    x: np.ndarray
    y: np.ndarray
    images: list[str]
    names: list[str]

    @classmethod
    def on_sky(cls, ra: np.ndarray, dec: np.ndarray) -> Positions:
        nowhere = np.full(len(ra), np.nan)
        return cls(Table(), ra, dec, nowhere, nowhere, [""] * len(ra), [""] * len(ra))

    @cached_property
    def _on_sky(self) -> tuple[np.ndarray, KDTree]:
        rows = np.flatnonzero(np.isfinite(self.ra))
        return rows, KDTree(unit_vectors(self.ra[rows], self.dec[rows]), balanced_tree=False)

    @cached_property
    def _by_file_name(self) -> dict[str, dict[str, list[int]]]:
        rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in np.flatnonzero(np.isfinite(self.x)).tolist():
            rows[os.path.basename(self.images[row])][self.images[row]].append(row)  # noqa: PTH119
        return rows

    def _near(self, wcs: WCS) -> np.ndarray:
        """The rows that lie around this image. A distortion polynomial can fold a far position back onto it."""
        width, height = wcs.pixel_shape[:2]
        centre, corner = icrs_vectors(wcs, [width / 2, 0], [height / 2, 0])
        rows, tree = self._on_sky
        return rows[np.sort(tree.query_ball_point(centre, 2 * np.linalg.norm(corner - centre))).astype(int)]

    def on(self, image: str, wcs: WCS | None) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the rows that lie in or around this image, and their (x, y) in it."""
        named = self._by_file_name.get(Path(image).name, {})
        own = [row for written, rows in named.items() if names_file(written, image) for row in rows]
        rows = np.array(self._by_file_name.get("", {}).get("", []) + own, int)
        points = np.column_stack([self.x[rows], self.y[rows]])
        if wcs is not None and len(self._on_sky[0]):
            near, in_pixels = self._near(wcs), np.isnan(self.ra[rows])
            placed = wcs.world_to_pixel(SkyCoord(self.ra[near], self.dec[near], unit="deg")) if len(near) else [[], []]
            rows, points = np.append(rows[in_pixels], near), np.vstack([points[in_pixels], np.transpose(placed)])
        is_placed = np.isfinite(points).all(axis=1)
        return rows[is_placed], points[is_placed]


def _is_header(names: Sequence[str]) -> bool:
    return bool(position_columns(names)) or {"x", "y"} <= set(names)


def texts_of(table: Table, name: str | None) -> list[str]:
    """A column as text, with empty cells for one that is absent."""
    if name not in table.colnames:
        return [""] * len(table)
    values = np.ma.filled(np.ma.asarray(table[name]).astype(str), "").tolist()
    # The report puts an apostrophe before text that a spreadsheet would take for a formula.
    return [text[1:] if re.match(r"'[=+\-@]", text) else text.strip() for text in values]


def read_positions(path: Path) -> Positions:
    saved = read_as_saved(path, _is_header)
    table = with_plain_names(saved)
    has_pixels = {"x", "y"} <= set(table.colnames)
    sky, pixels = sky_positions(saved, path, may_be_empty=has_pixels), np.full((2, len(table)), np.nan)
    if sky is None and not has_pixels:
        raise InputError(f"{path}: needs the columns ra and dec, or x and y; its header names {listed(saved.colnames)}")
    sky = pixels.copy() if sky is None else sky
    if has_pixels:
        rows = ~np.ma.getmaskarray(table["x"]) | np.isnan(sky[0])
        pixels[:, rows] = [numbers(table[rows], axis, path, -1e6, 1e6, "pixels") for axis in "xy"]
    given = texts_of(table, next((name for name in NAME_COLUMNS if name in table.colnames), None))
    names = [text or f"row {row}" for row, text in enumerate(given, 1)]
    return Positions(saved, sky[0], sky[1], pixels[0], pixels[1], texts_of(table, "image"), names)


@lru_cache(maxsize=2)
def _cached(path: Path, _stamp: tuple[int, int]) -> Positions:
    return read_positions(path)


def load_positions(path: Path) -> Positions:
    """Read once in each process, and again if the file changes."""
    return _cached(path.absolute(), file_stamp(path))
