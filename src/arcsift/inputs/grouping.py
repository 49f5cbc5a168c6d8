"""Joining exposures of the same sky in different bands into images, with their weight maps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from arcsift.imaging.pixels import MODEL_SCALES_ARCSEC
from arcsift.inputs import names
from arcsift.inputs.image import Exposure, Image, with_quality
from arcsift.inputs.products import Product
from arcsift.units import ARCSEC_PER_RADIAN

# Bands join at any ratio of the pixel scales that the models cover, and otherwise only up to this one.
MAX_SCALE_RATIO = 2.0001
MAX_SIZE_RATIO = 2.5
MAX_OFFSET_IN_RADII = 0.6


def quality_key(path: Path, products: Sequence[Product]) -> tuple[Path, tuple[str, ...]]:
    """The same for an image and the weight, RMS or flag file beside it."""
    matches = (product.pair_by.search(path.name) for product in products if product.pair_by)
    match = next(filter(None, matches), None)
    return path.parent, names.without_roles(" ".join(match.groups("")) if match else names.stem(path))


def attach_quality_files(files: dict[Path, list[Exposure]], maps: list[Exposure]) -> list[Path]:
    """Attach one file's maps to those of `files` that they fit, and return the paths of these."""
    fitting = [
        path
        for path, owners in files.items()
        if len(owners) == len(maps) and all(map(Exposure.fits, owners, maps, strict=True))
    ]
    for path in fitting if maps[0].role != "other" else ():
        files[path] = list(map(with_quality, files[path], maps, strict=True))
    return fitting


def _pairs_on_sky(exposures: Sequence[Exposure]) -> list[tuple[float, int, int]]:
    placed = [(n, exposure.footprint) for n, exposure in enumerate(exposures) if exposure.footprint]
    if not placed:
        return []
    centres = ARCSEC_PER_RADIAN * np.array([footprint.centre for _, footprint in placed])
    radii = np.array([footprint.radius_arcsec for _, footprint in placed])
    # The nearest few are enough, and keep a thousand exposures of one field from making a million pairs.
    distances, neighbours = KDTree(centres).query(centres, list(range(1, min(len(placed), 64) + 1)))
    smaller, larger = np.minimum(radii[:, None], radii[neighbours]), np.maximum(radii[:, None], radii[neighbours])
    rows, columns = np.nonzero((distances < MAX_OFFSET_IN_RADII * smaller) & (larger < MAX_SIZE_RATIO * smaller))
    offsets = (distances / smaller).round(3)
    return [(offsets[a, k], placed[a][0], placed[neighbours[a, k]][0]) for a, k in zip(rows, columns)]


def _pairs_by_name(exposures: Sequence[Exposure]) -> list[tuple[float, int, int]]:
    """Without a WCS: the same shape, and the same name apart from the band. Chips and stamps pair up in order."""
    seen: Counter = Counter()
    groups = defaultdict(list)
    for n, exposure in enumerate(exposures):
        seen[exposure.path, exposure.bands] += 1
        key = (
            names.without_band(names.stem(exposure.path)),
            exposure.shape,
            exposure.stack,
            seen[exposure.path, exposure.bands],
        )
        groups[exposure.path.parent, key].append(n)
    pairs = (pair for members in groups.values() for pair in combinations(members, 2))
    return [(1.0, a, b) for a, b in pairs if not (exposures[a].footprint and exposures[b].footprint)]


def _may_join(members: Sequence[Exposure]) -> bool:
    bands = [band.name for exposure in members for band in exposure.bands]
    scales = [exposure.pixel_scale for exposure in members if exposure.pixel_scale]
    finest, coarsest = MODEL_SCALES_ARCSEC
    are_covered = all(finest / MAX_SCALE_RATIO < scale < 1.01 * coarsest for scale in scales)
    if not are_covered and max(scales) > MAX_SCALE_RATIO * min(scales):
        return False
    if len({exposure.is_picture for exposure in members}) > 1:
        return False
    # Extensions of one file on one grid are bands even if nothing names them.
    if not any(bands):
        return len({(exposure.path, exposure.footprint) for exposure in members}) == 1 and bool(members[0].footprint)
    return all(bands) and len(set(bands)) == len(bands)


def _image(members: Iterable[Exposure]) -> Image:
    """The finest and then the largest grid is the reference, whatever order the files came in."""

    def rank(exposure: Exposure) -> tuple:
        scale = float(f"{exposure.pixel_scale or np.inf:.2g}")
        wavelength = exposure.bands[0].wavelength_angstrom or np.inf
        return (
            not exposure.footprint,
            scale,
            -np.prod(exposure.shape),
            wavelength,
            exposure.bands,
            exposure.layers[0][:2],
        )

    return Image(tuple(sorted(members, key=rank)))


def _numbered(images: list[Image]) -> list[Image]:
    """Where a file gives several images, number them: by extension, by plane, or else in order."""
    by_file = defaultdict(list)
    for image in images:
        by_file[image.reference.path].append(image)
    numbered = []
    for siblings in by_file.values():
        siblings.sort(key=lambda image: image.reference.layers[0][1:3])
        extensions = [image.reference.layers[0].hdu for image in siblings]
        parts = extensions if len(set(extensions)) == len(siblings) else range(len(siblings))
        for image, part in zip(siblings, parts):
            reference = replace(image.reference, part=part if len(siblings) > 1 else None)
            numbered.append(Image((reference, *image.exposures[1:])))
    return numbered


def group_bands(exposures: Sequence[Exposure]) -> list[Image]:
    """Images, in the order of their names. The closest exposures are joined first."""
    exposures = sorted(exposures, key=lambda exposure: (str(exposure.path), exposure.layers[0][1:3]))
    groups = {n: [n] for n in range(len(exposures))}
    for _, a, b in sorted(_pairs_on_sky(exposures) + _pairs_by_name(exposures)):
        if groups[a] is not groups[b] and _may_join([exposures[n] for n in groups[a] + groups[b]]):
            joined = sorted(groups[a] + groups[b])
            groups.update(dict.fromkeys(joined, joined))
    images = [_image(exposures[n] for n in members) for first, members in groups.items() if members[0] == first]
    return _numbered(sorted(images, key=lambda image: str(image.reference.path)))
