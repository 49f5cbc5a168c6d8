"""Real images as material for training and testing: their frames, known lenses, and injected arcs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from arcsift.errors import InputError
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.image import Image
from arcsift.imaging.index import assemble
from arcsift.imaging.layers import OpenFiles
from arcsift.imaging.pixels import Pixels, array_pixels
from arcsift.imaging.psf import psf_fwhm, source_widths
from arcsift.imaging.reader import ZERO_POINT_KEYS, Reader
from arcsift.imaging.resampling import Square, resample
from arcsift.imaging.subtraction import galaxy_model
from arcsift.imaging.tiles import Box, tiles
from arcsift.imaging.truth import TrueLens
from arcsift.mock.injection import Conditions, host_galaxies, inject, shot_noise
from arcsift.positions import read_grades, read_positions
from arcsift.settings import SearchSettings, Settings
from arcsift.tables import read_user_table
from arcsift.tasks.search import describe_all, input_files

PATCH_PX = 500
SPACE_PSF_PX, GROUND_PSF_PX = 2.6, 4.2
LENS_CLEARANCE_ARCSEC = 7.0
SNR_RANGE = (8.0, 200.0)
LARGEST_RADIUS_ARCSEC = 6.0


@dataclass(frozen=True)
class Patch:
    """A box of a real image, with the places in it that are known to be lenses, and known not to be."""

    image: Image
    box: Box
    settings: SearchSettings
    lenses: tuple[tuple[float, float], ...] = ()
    not_lenses: tuple[tuple[float, float], ...] = ()


@dataclass
class Sky:
    """A patch that has been read and measured."""

    frame: Frame
    conditions: Conditions
    lenses: Sequence[tuple[float, float]] = ()
    not_lenses: Sequence[tuple[float, float]] = ()
    zero_point: float | None = None
    """Of the middle band."""
    hosts: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.hosts = np.array(
            [host for host in host_galaxies(self.frame, self.conditions.fwhm_px) if self.is_clear(*host)]
        )

    def is_clear(self, x: float, y: float, margin: float = 1) -> bool:
        """Whether no known lens is near."""
        reach = margin * LENS_CLEARANCE_ARCSEC / self.frame.source.working_scale
        return all(np.hypot(x - u, y - v) > reach for u, v in self.lenses)

    def injected(
        self,
        rng: np.random.Generator,
        stamps: Path | None,
        host: tuple[float, float] | None = None,
        snr: tuple[float, float] = SNR_RANGE,
    ) -> tuple[Pixels, TrueLens] | None:
        """Arcs around a host. Einstein radius and S/N are even in their logarithms, from one PSF width to 6″."""
        if host is None and not len(self.hosts):
            return None
        scale = self.frame.source.working_scale
        least = self.conditions.fwhm_px * scale
        most = max(min(LARGEST_RADIUS_ARCSEC, min(self.frame.source.shape) * scale / 3), 1.5 * least)
        radius, chosen_snr = np.exp(rng.uniform(np.log([least, snr[0]]), np.log([most, snr[1]])))
        return inject(
            rng, self.frame, self.conditions, host or tuple(rng.choice(self.hosts)), radius, chosen_snr, stamps
        )


def measured(frame: Frame, wavelengths: np.ndarray) -> Conditions:
    widths = source_widths(frame)
    # A stamp may hold no star at all; its narrowest galaxy then only bounds the PSF.
    typical = SPACE_PSF_PX if frame.source.working_scale < 0.125 else GROUND_PSF_PX
    fwhm = psf_fwhm(widths) or typical
    return Conditions(wavelengths, max(fwhm if len(widths) >= 8 else min(fwhm, typical), 1.8), shot_noise(frame))


def _zero_point(cards: dict) -> float | None:
    if "nanomagg" in str(cards.get("BUNIT", "")).lower():
        return 22.5
    if cards.get("PHOTFLAM") and cards.get("PHOTPLAM"):
        return float(-2.5 * np.log10(cards["PHOTFLAM"]) - 5 * np.log10(cards["PHOTPLAM"]) - 2.408)
    return next((float(cards[key]) for key in ZERO_POINT_KEYS if isinstance(cards.get(key), (int, float))), None)


def open_patch(patch: Patch, files: OpenFiles) -> Sky:
    reader = Reader(patch.image, files, patch.settings)
    stated = [exposure.bands[n].wavelength_angstrom for exposure, n in patch.image.planes]
    wavelengths = np.array(stated if all(stated) else np.geomspace(4800, 8500, len(stated) + 2)[1:-1], float)
    frame = read_frame(reader.pixels, patch.box)
    return Sky(
        frame,
        measured(frame, wavelengths),
        patch.lenses,
        patch.not_lenses,
        _zero_point(reader.flux_cards[len(stated) // 2]),
    )


def _images(paths: Sequence[Path], search: SearchSettings, out: Path, cores: int) -> list[Image]:
    images, refusals = assemble(describe_all(input_files(paths, search, out), cores), search.bands)
    for path, status, message in refusals:
        if status == "failed":
            print(f"{path} is left out: {message}")
    if not images:
        raise InputError(f"{paths[0]}: no image can be read")
    return images


def _patches(
    image: Image, search: SearchSettings, lenses: np.ndarray, not_lenses: np.ndarray, shape: tuple[int, int]
) -> Iterator[Patch]:
    for tile in tiles(shape, PATCH_PX, 0):
        inside = (tuple((x, y) for x, y in points.tolist() if tile.box.holds(x, y)) for points in (lenses, not_lenses))
        yield Patch(image, tile.box, search, *inside)


def survey_patches(settings: Settings, images: Path, cores: int = 1) -> list[Patch]:
    """The user's images, with the lenses of `lenses` and the A and B grades of `grades`, and the N grades."""
    known = read_positions(settings.lenses) if settings.lenses else None
    grades = read_grades(settings.grades) if settings.grades else None
    patches: list[Patch] = []
    for image in _images([images], settings.search, settings.out, cores):
        with OpenFiles() as files:
            reader = Reader(image, files, settings.search)
            lenses, not_lenses = [np.empty((0, 2))], np.empty((0, 2))
            if known:
                lenses.append(known.on(image.name, reader.wcs))
            if grades:
                points = grades.positions.on(image.name, reader.wcs)
                is_system = np.array(grades.kinds) == "candidate"
                lenses.append(points[np.isin(grades.grades, ["A", "B"]) & is_system])
                not_lenses = points[np.isin(grades.grades, ["N"])]
            corner = reader.extent.x0, reader.extent.y0
            patches += _patches(
                image, settings.search, np.vstack(lenses) - corner, not_lenses - corner, reader.extent.shape
            )
    return patches


def labelled_patches(table_path: Path, out: Path) -> list[Patch]:
    """The rows of a table of `file, kind` whose `split`, if it has one, is train. A `lens` is at its image's centre."""
    table = read_user_table(table_path, needed=["file", "kind"])
    patches: list[Patch] = []
    for row in table:
        if ("split" in table.colnames and row["split"] != "train") or row["kind"] not in ("lens", "plain"):
            continue
        scale = row["pixel_scale"] if "pixel_scale" in table.colnames else np.ma.masked
        search = SearchSettings(pixel_scale=None if scale is np.ma.masked else float(scale))
        for image in _images([table_path.parent / row["file"]], search, out, 1):
            centre = (np.array([image.reference.shape[::-1]]) - 1) / 2
            patches += _patches(image, search, centre[: int(row["kind"] == "lens")], centre[:0], image.reference.shape)
    return patches


def _in_memory(sky: Sky, bands: np.ndarray, scale: float, matrix: np.ndarray, keep: np.ndarray, fwhm: float) -> Sky:
    def moved(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
        return [tuple(matrix @ (x - sky.frame.box.x0, y - sky.frame.box.y0, 1)) for x, y in points]

    conditions = Conditions(sky.conditions.wavelengths[keep], fwhm, sky.conditions.shot_noise[keep])
    return Sky(read_frame(array_pixels(bands, scale)), conditions, moved(sky.lenses), moved(sky.not_lenses))


def varied(rng: np.random.Generator, sky: Sky) -> Sky:
    """The patch turned, zoomed a little, a little noisier, and now and then with its bands reduced to one."""
    frame, zoom = sky.frame, rng.lognormal(0, 0.12)
    height, width = frame.box.shape
    keep = np.arange(len(frame.bands))
    bands = np.where(frame.band_valid, frame.bands, np.nan)
    if len(keep) > 1 and rng.random() < 0.15:
        keep, bands = keep[[len(keep) // 2]], np.where(frame.valid, frame.light, np.nan)[None]
    matrix = cv2.getRotationMatrix2D(
        ((width - 1) / 2, (height - 1) / 2), rng.uniform(0, 90) * (rng.random() < 0.7), zoom
    )
    flags = {"flags": cv2.INTER_CUBIC, "borderValue": float("nan")}
    turned = np.stack([cv2.warpAffine(plane, matrix, (width, height), **flags) for plane in bands])
    turned += rng.uniform(0.3, 0.9) * rng.standard_normal(turned.shape, np.float32)
    return _in_memory(sky, turned, frame.source.pixel_scale, matrix, keep, max(zoom * sky.conditions.fwhm_px, 1.8))


def without_arcs(rng: np.random.Generator, sky: Sky, x: float, y: float, reach_px: float) -> Sky:
    """The patch with all that stands out from the galaxy at (x, y) replaced by its smooth model and new noise.

    Real lenses come in a few file formats. Bare lens galaxies in the same formats keep a network from learning those.
    """
    frame = sky.frame
    half = round(1.3 * reach_px)
    square = Square(round(x) + 0.0, round(y) + 0.0, 1.0, 2 * half + 1)
    box = Box.around(square.x, square.y, half)
    valid = resample(frame.valid, frame.box, square, smooth=False) > 0.5
    cuts = np.stack([resample(plane, frame.box, square) for plane in frame.bands])
    models = np.stack([galaxy_model(cut, valid) for cut in cuts])
    sigma = np.sqrt(1 + sky.conditions.shot_noise[:, None, None] * np.maximum(models, 0))
    excess = cv2.GaussianBlur(
        ((cuts - models) / sigma).sum(axis=0) / np.sqrt(len(cuts)), (0, 0), sky.conditions.fwhm_px / 2
    )
    radius = np.hypot(*np.ogrid[-half : half + 1, -half : half + 1])
    marked = cv2.dilate((np.abs(excess) > 1.3 / sky.conditions.fwhm_px).astype(np.uint8), np.ones((5, 5), np.uint8))
    share = cv2.GaussianBlur(
        marked
        * np.clip((half - radius) / (0.2 * half), 0, 1)
        * np.clip(radius - min(1.3 * sky.conditions.fwhm_px, 3.5), 0, 1),
        (0, 0),
        0.8,
    )
    noise = sigma * rng.standard_normal(cuts.shape)
    blended = models + (1 - share) * (cuts - models) + np.sqrt(1 - (1 - share) ** 2 + 1e-9) * noise
    bands = frame.bands.copy()
    part = box.clip(frame.box)
    bands[:, *part.within(frame.box)] = blended[:, *part.within(box)]
    bare = replace(sky, lenses=[], not_lenses=[(x, y)])
    keep = np.arange(len(bands))
    return _in_memory(
        bare,
        np.where(frame.band_valid, bands, np.nan),
        frame.source.pixel_scale,
        np.eye(2, 3),
        keep,
        sky.conditions.fwhm_px,
    )
