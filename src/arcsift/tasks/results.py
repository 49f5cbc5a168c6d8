"""Merging a search's rows into ranked lists, and writing its output folder."""

import hashlib
from collections import defaultdict
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from astropy.table import Table
from scipy.spatial import KDTree

from arcsift.errors import InputError
from arcsift.files import atomic
from arcsift.imaging.astrometry import ARCSEC_PER_RADIAN
from arcsift.imaging.findings import ARC_FEATURES, Arc, distinct_arcs, survivors
from arcsift.positions import read_grades
from arcsift.report.pages import gallery
from arcsift.report.regions import ds9_regions
from arcsift.tables import Field, build_table, ecsv_text
from arcsift.tasks.image_search import Found, Row

PROVENANCE = "provenance.yaml"
GRADES = "grades.csv"
SAME_ARC_ARCSEC = 0.5

_PLACE = (
    Field("name", str, None, "Jhhmmss.s±ddmmss, or the image's name and pixel position without a WCS"),
    Field("image", str, None, "The file whose grid x and y use, with [n] for one chip or stamp of several"),
    Field("x", float, "pix", "Zero-based column"),
    Field("y", float, "pix", "Zero-based row; in a picture, row 0 is the top"),
    Field("ra", float, "deg", "ICRS right ascension"),
    Field("dec", float, "deg", "ICRS declination"),
    Field("score", float, None, "From 0 to 1; a rank, not a probability"),
)
FIELDS = {
    "candidates": (
        *_PLACE,
        Field("radius", float, "pix", "Median distance of the arc mask from the centre, near the Einstein radius"),
        Field("half_size", float, "pix", "Half the side of the box around the system"),
        Field("known", str, None, "The known lens that it matches"),
    ),
    "arcs": (
        *_PLACE,
        Field("length", float, "pix", "L, along the ridge"),
        Field("width", float, "pix", "W = 4A / πL"),
        Field("radius", float, "pix", "R, the radius of curvature; at most about 100 L"),
        *(Field(name, float, None, meaning) for name, meaning in ARC_FEATURES.items()),
        Field("candidate", str, None, "The name of the candidate that it belongs to"),
    ),
    "images": (
        Field("image", str, None, "The file's path, with [n] for one chip or stamp of several"),
        Field("status", str, None, "ok, failed, or skipped for a table, PSF or weight file"),
        Field("message", str, None, "What was assumed, or why it was not searched"),
        Field("bands", str, None, "Bluest first"),
        Field("width", int, "pix", "Columns"),
        Field("height", int, "pix", "Rows"),
        Field("pixel_scale", float, "arcsec / pix", "Side of a pixel"),
        Field("area_arcmin2", float, "arcmin2", "Unmasked area that was searched"),
        Field("files", str, None, "Every file that was read for it"),
    ),
}


def _by_image(rows: list[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["image"]].append(row)
    return groups


def _whole_image(parts: list[Row]) -> Row:
    row = next((part for part in parts if part["status"] != "ok"), parts[0])
    if row["status"] != "ok":
        return row
    pixels = sum(part["pixels"] for part in parts)
    note = "" if pixels or "no position" in row["message"] else "; every pixel is masked, blank or the same"
    return row | {"area_arcmin2": pixels * (row["pixel_scale"] / 60) ** 2, "message": row["message"] + note}


def _columns(rows: list[Row], *names: str) -> np.ndarray:
    return np.array([[row[name] for name in names] for row in rows], float).reshape(-1, len(names))


def _distinct_in_image(rows: list[Row], kind: str) -> list[Row]:
    if kind == "candidates":
        return [rows[n] for n in survivors(_columns(rows, "x", "y"), *_columns(rows, "score", "reach").T)]
    sizes = ("x", "y", "score", "length", "width", "radius")
    arcs = [
        Arc(**{key: row[key] for key in sizes}, features={}, ridge=np.array(row["ridge"]), centre=(0, 0))
        for row in rows
    ]
    kept = {id(arc) for arc in distinct_arcs(arcs)}
    return [row for row, arc in zip(rows, arcs) if id(arc) in kept]


def _sky_points(rows: list[Row]) -> np.ndarray:
    """Positions in three dimensions, between which distances are arcsec."""
    ra, dec = np.radians(_columns(rows, "ra", "dec")).T
    return ARCSEC_PER_RADIAN * np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def _ranked(rows: list[Row], kind: str) -> list[Row]:
    """Each object once, best first, whether it was seen in two tiles or in two images."""

    def rank(row: Row) -> tuple:
        return -row["score"], row["image"], row["y"], row["x"]

    rows = [row for group in _by_image(sorted(rows, key=rank)).values() for row in _distinct_in_image(group, kind)]
    placed = sorted((row for row in rows if row["ra"] is not None), key=rank)
    reaches = [
        row["reach"] * row["pixel_scale"]
        if kind == "candidates"
        else max(SAME_ARC_ARCSEC, 0.2 * row["length"] * row["pixel_scale"])
        for row in placed
    ]
    kept = survivors(
        _sky_points(placed), _columns(placed, "score")[:, 0], np.array(reaches), [row["image"] for row in placed]
    )
    return sorted([placed[n] for n in kept] + [row for row in rows if row["ra"] is None], key=rank)


def _assign_arcs(arcs: list[Row], candidates: list[Row]) -> None:
    """Give each arc the nearest candidate whose box it lies in or beside."""

    def assign(arcs: list[Row], lenses: list[Row], points: Any, unit: Any) -> None:
        if arcs and lenses:
            for arc, distance, nearest in zip(arcs, *KDTree(points(lenses)).query(points(arcs))):
                if distance < lenses[nearest]["reach"] * unit(lenses[nearest]):
                    arc.update(candidate=lenses[nearest]["name"], known=arc["known"] or lenses[nearest]["known"])

    on_sky = ([row for row in rows if row["ra"] is not None] for rows in (arcs, candidates))
    assign(*on_sky, _sky_points, lambda row: row["pixel_scale"])  # type: ignore[call-arg]
    lenses = _by_image(candidates)
    for image, rows in _by_image([arc for arc in arcs if arc["ra"] is None]).items():
        assign(rows, lenses.get(image, []), lambda rows: _columns(rows, "x", "y"), lambda _: 1)


def merge(found: Found) -> Found:
    images = sorted(map(_whole_image, _by_image(found.images).values()), key=lambda row: row["image"])
    searched = {row["image"] for row in images if row["status"] == "ok"}
    candidates, arcs = (
        _ranked([row for row in getattr(found, kind) if row["image"] in searched], kind)
        for kind in ("candidates", "arcs")
    )
    _assign_arcs(arcs, candidates)
    return Found(images, candidates, arcs)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _set_aside_users_files(out: Path, contents: dict[str, bytes]) -> None:
    """Rename any file in the way that is not as the last search wrote it: it is the user's, or they have edited it."""
    try:
        written = dict(yaml.safe_load((out / PROVENANCE).read_bytes())["outputs"])
        written[PROVENANCE] = _digest((out / PROVENANCE).read_bytes())
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        written = {}
    for name, content in contents.items():
        path = out / name
        if path.exists() and _digest(path.read_bytes()) not in (written.get(name), _digest(content)):
            path.rename(next(kept for n in count(1) if not (kept := path.with_stem(f"{path.stem}.kept{n}")).exists()))


def check_output_folder(out: Path, inputs: list[Path | None]) -> None:
    """Fail before the search, not after it."""
    names = [PROVENANCE, "candidates.reg", "report.html", *(f"{kind}.ecsv" for kind in FIELDS)]
    for path in inputs:
        if path and path.resolve() in {(out / name).resolve() for name in names}:
            raise InputError(f"{path}: this input would be replaced by the results; copy it elsewhere or change --out")
    try:
        with atomic(out / ".writable") as probe:
            probe.touch()
        (out / ".writable").unlink()
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from None
    if (out / GRADES).exists():
        read_grades(out / GRADES)


def write_results(found: Found, out: Path, provenance: dict[str, Any]) -> dict[str, Table]:
    """Merge the rows and write the output folder. Nothing is replaced until every file is complete."""
    merged = merge(found)
    tables = {kind: build_table(fields, getattr(merged, kind)) for kind, fields in FIELDS.items()}
    texts = {}
    for kind, table in tables.items():
        table.meta.update(provenance)
        texts[f"{kind}.ecsv"] = ecsv_text(table)
    texts["candidates.reg"] = ds9_regions(merged.candidates, merged.arcs)
    grades = read_grades(out / GRADES).rows() if (out / GRADES).exists() else []
    texts["report.html"] = gallery(merged.images, merged.candidates, merged.arcs, grades)
    contents = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    record = provenance | {"outputs": {name: _digest(content) for name, content in contents.items()}}
    contents = {PROVENANCE: yaml.safe_dump(record, sort_keys=False).encode()} | contents
    with ExitStack() as stack:
        for name, content in contents.items():
            stack.enter_context(atomic(out / name)).write_bytes(content)
        _set_aside_users_files(out, contents)
    return tables
