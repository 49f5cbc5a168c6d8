"""Modelling one candidate: its cutout, its row of `lens_models.ecsv`, its panel, and its exported files."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy import constants, units
from astropy.cosmology import Planck18
from astropy.io import fits

from arcsift.errors import cause_of
from arcsift.files import atomic, digest
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.sources import find_peaks
from arcsift.imaging.tiles import Box
from arcsift.inputs.astrometry import compasses
from arcsift.inputs.image import Image
from arcsift.inputs.layers import OpenFiles
from arcsift.inputs.psf_images import own_psf
from arcsift.inputs.reader import Reader
from arcsift.lens_fit import measures
from arcsift.lens_fit.cutout import Cutout, cut_out, moffat_psf
from arcsift.lens_fit.fitting import Solutions, fit_lens
from arcsift.lens_fit.least_squares import Fit
from arcsift.lens_fit.photometry import band_fluxes, with_sersic_galaxy
from arcsift.lens_fit.starts import MassPrior
from arcsift.lens_fit.uncertainty import doubt_about, relative_error
from arcsift.mock.conditions import measured
from arcsift.report.lens_panels import PANELS, panel_png
from arcsift.settings import SearchSettings
from arcsift.tasks.search.found import Row

# The sky, noise and PSF are measured within this distance of the lens.
SURROUNDINGS_PX = 400
# The Einstein radius is about this share of the radius of the candidate's arc mask. That mask means little at a low
# score, and the prior then moves towards the radius of most lenses, and widens. The scatter is of the logarithm.
RADIUS_SHARE, TRUSTED_SCORE, TRUSTED_SCATTER, UNTRUSTED_SCATTER = 0.9, 0.5, 0.15, 0.4
# The cutout's half side: this many times the likely Einstein radius, and at least this much.
CUTOUT_RADII, LEAST_CUTOUT_ARCSEC, LEAST_CUTOUT_PX = 2.6, 3.0, 22
LEAST_RADIUS_ARCSEC, LEAST_RADIUS_PX, TYPICAL_RADIUS_ARCSEC = 0.3, 2.0, 1.2
# Without stars, the narrowest galaxy only bounds the PSF. Too narrow a PSF does less harm than too wide a one.
UNSEEN_PSF_SHARE = 0.78
# How far the mass's centre may lie from the light's, in Einstein radii. A group's has no galaxy at its very centre.
GALAXY_OFFSET, GROUP_OFFSET, GROUP_ARCSEC = 0.03, 0.1, 2.2
# In sky σ: the sky's uncertainty in an image with empty sky around the lens, and in a stamp that the lens may fill.
KNOWN_SKY, UNKNOWN_SKY = 0.02, 10.0


def enclosed_mass(radius_arcsec: float, z_lens: float, z_source: float) -> float:
    """In solar masses, within the Einstein radius: c² θ² D_l D_s / (4 G D_ls), in the Planck 2018 cosmology."""
    lens, source = Planck18.angular_diameter_distance([z_lens, z_source])
    between = source - lens * (1 + z_lens) / (1 + z_source)
    angle = (radius_arcsec * units.arcsec).to_value(units.rad)
    return float((constants.c**2 * angle**2 * lens * source / (4 * constants.G * between)).to_value(units.solMass))


def _galaxy_near(frame: Frame, x: float, y: float, radius_px: float, fwhm_px: float) -> tuple[float, float]:
    """The peak that is nearest, and brightest in the red. A candidate may be placed on an arc, beside its galaxy."""
    peaks = find_peaks(frame, max(fwhm_px / 2, 1), 5)[:, :2]
    distances = np.hypot(*(peaks - (x, y)).T) / (radius_px + fwhm_px)
    near = np.flatnonzero(distances < 1.3)
    cores = (Box.around(u, v, 1.5 * fwhm_px).clip(frame.box).within(frame.box) for u, v in peaks[near])
    merits = np.array([frame.sums[-1][core].mean() for core in cores]) * np.exp(-3 * distances[near] ** 2)
    return tuple(peaks[near[merits.argmax()]]) if len(near) else (x, y)


@dataclass
class _Lens:
    """A candidate's open image, measured and cut out."""

    reader: Reader
    candidate: Row

    def __post_init__(self) -> None:
        pixels, trust = self.reader.pixels, min(self.candidate["score"] / TRUSTED_SCORE, 1)
        typical = TYPICAL_RADIUS_ARCSEC / pixels.working_scale
        self.likely_px = size = (RADIUS_SHARE * self.candidate["radius"]) ** trust * typical ** (1 - trust)
        self.radius_scatter = UNTRUSTED_SCATTER + trust * (TRUSTED_SCATTER - UNTRUSTED_SCATTER)
        x, y = np.subtract((self.candidate["x"], self.candidate["y"]), self.reader.extent[:2])
        self.frame = read_frame(pixels, Box.around(x, y, max(SURROUNDINGS_PX, 4 * size)).clip(pixels.box))
        conditions = measured(self.frame, np.empty(0))
        self.fwhm_px = conditions.fwhm_px * (1 if conditions.has_stars else UNSEEN_PSF_SHARE)
        self.shot_noise = conditions.shot_noise
        given = [self._own_psf(number) for number in range(len(conditions.blurs))]
        self.psfs = [
            moffat_psf(self.fwhm_px * blur) if own is None else own for own, blur in zip(given, conditions.blurs)
        ]
        estimate = "measured" if conditions.has_stars else "assumed"
        self.psf_origin = "file" if all(own is not None for own in given) else estimate
        x, y = _galaxy_near(self.frame, x, y, size, self.fwhm_px)
        half = max(CUTOUT_RADII * size, LEAST_CUTOUT_ARCSEC / pixels.working_scale, LEAST_CUTOUT_PX)
        half = min(half, max(pixels.shape) / 2)
        self.has_sky = min(self.frame.box.shape) > 5 * half
        self.cutout: Cutout = cut_out(self.frame, x, y, half, self.psfs, self.shot_noise)

    def _own_psf(self, number: int) -> np.ndarray | None:
        """A band that was resampled has a PSF in other pixels, which is not used."""
        image = self.reader.image
        exposure, layer = image.planes[number]
        is_on_grid = math.isclose(exposure.pixel_scale or 1, image.reference.pixel_scale or 1, rel_tol=0.02)
        return own_psf(exposure.layers[layer], image.band_names[number]) if is_on_grid else None

    def solved(self) -> Solutions:
        plane, binning = self.cutout.combined(), self.cutout.binning
        scale = self.reader.pixels.working_scale
        least = max(LEAST_RADIUS_ARCSEC / scale / binning, LEAST_RADIUS_PX)
        offset = GROUP_OFFSET if self.likely_px * scale > GROUP_ARCSEC else GALAXY_OFFSET
        prior = MassPrior(least, self.likely_px / binning, 0.4 * len(plane.light), self.radius_scatter, offset)
        return fit_lens(plane, prior, self.fwhm_px / binning, KNOWN_SKY if self.has_sky else UNKNOWN_SKY)

    def measures(self, solutions: Solutions) -> Row:
        fit, cutout, reader = solutions.lensed[0], self.cutout, self.reader
        assert fit.mass
        radius, error = fit.mass.einstein_radius * cutout.binning, relative_error(solutions)
        x, y = np.add(cutout.to_image(*fit.mass.values[:2]), reader.extent[:2])
        row = {"x": x, "y": y, "einstein_radius": radius, "snr": measures.arc_snr(fit)} | measures.shape_of(fit)
        if reader.wcs:
            (compass,) = compasses(reader.wcs, [x], [y])
            row.update(ra=compass.ra, dec=compass.dec, position_angle=compass.position_angle(row["angle"]))
        if reader.scale_is_estimated:
            row["message"] = "the pixel scale is unknown, so the radius is in pixels only; search with --pixel-scale"
        else:
            arcsec = radius * reader.pixels.pixel_scale
            row.update(einstein_radius_arcsec=arcsec, einstein_radius_error_arcsec=error * arcsec)
            if "z_lens" in self.candidate:
                mass = enclosed_mass(arcsec, self.candidate["z_lens"], self.candidate["z_source"])
                row.update(enclosed_mass=mass, enclosed_mass_error=2 * error * mass)
        photometric = with_sersic_galaxy(fit)
        for name, zero_point, band, unit in zip(
            reader.image.band_names, reader.zero_points, cutout.bands, cutout.units
        ):
            if zero_point is not None and band.valid.mean() > 0.5:
                for part, flux in zip(("lens", "arc"), band_fluxes(photometric, band)):
                    row[f"{part}_mag_{name}"] = zero_point - 2.5 * math.log10(flux * unit) if flux > 0 else None
        return row

    def panel(self, fit: Fit) -> bytes:
        plane = fit.problem.plane
        galaxy, rest = fit.image("galaxy") + fit.sky, fit.image("source", "neighbour")
        light = {"data": plane.light, "model": galaxy + rest}
        light |= {"data minus galaxy": (plane.light - galaxy) * plane.valid, "lensed source": fit.image("source")}
        source = measures.source_image(fit) if fit.mass else np.zeros((2, 2))
        residual = (plane.light - galaxy - rest) * plane.valid / np.sqrt(1 + plane.shot_noise * np.maximum(galaxy, 0))
        return panel_png(light, residual, source, flip=not self.reader.pixels.picture_step)

    def export(self, fit: Fit, folder: Path) -> None:
        """For each band, the four files of a PyAutoLens dataset, in the image's own pixels and unit, less the sky."""
        reader, whole = self.reader, self.cutout.box
        frame = self.frame.covering(whole)
        box = whole.clip(frame.box)
        neighbours = fit.image("neighbour") > np.maximum(fit.image("source", "galaxy"), 1)
        neighbours = neighbours.repeat(self.cutout.binning, 0).repeat(self.cutout.binning, 1)[box.within(whole)]
        on_grid = box.shift(*reader.extent[:2])
        header = reader.wcs[on_grid.slices].to_header(relax=True) if reader.wcs and min(on_grid) >= 0 else fits.Header()
        if not reader.scale_is_estimated:
            header["PIXSCALE"] = reader.pixels.pixel_scale
        for n, name in enumerate(reader.image.band_names):
            light, valid = frame.bands[n][box.within(frame.box)], frame.band_valid[n][box.within(frame.box)]
            noise = frame.calibration.noise[n]
            scatter = self.frame.smoothing.white_noise[n] * np.sqrt(1 + self.shot_noise[n] * np.maximum(light, 0))
            cards = header + fits.Header({} if reader.zero_points[n] is None else {"MAGZERO": reader.zero_points[n]})
            planes = {
                "data": noise * light,
                "noise_map": noise * scatter,
                "mask": (~valid | neighbours).astype(np.uint8),
            }
            for kind, values in (planes | {"psf": self.psfs[n]}).items():
                with atomic(folder / _plain(name) / f"{kind}.fits") as partial:
                    fits.writeto(partial, values, None if kind == "psf" else cards)


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9+_-]", "_", name)[:60]


def model_lens(settings: SearchSettings, out: Path | None, export: bool, job: tuple[Row, Image | str]) -> Row:
    """The candidate's row. Its image may be the reason why there is none. A fit that fails does not raise."""
    candidate, image = job
    row = {key: candidate.get(key) for key in ("name", "image", "score", "z_lens", "z_source")}
    if isinstance(image, str):
        return row | {"status": "failed", "message": image}
    try:
        with OpenFiles() as files:
            lens = _Lens(Reader(image, files, settings), candidate)
            solutions = lens.solved()
            doubt, best = doubt_about(solutions), next(iter(solutions.lensed), solutions.unlensed)
            outcome: Row = (
                {"status": "unconstrained", "message": doubt} if doubt else {"status": "ok"} | lens.measures(solutions)
            )
            outcome.update(psf=lens.psf_origin, lensing_gain=solutions.unlensed.cost - best.cost)
            stem = f"{PANELS}/{_plain(candidate['name'])}_{digest(candidate['image'])[:6]}"
            panel = lens.panel(best) if out else b""
            if out and export:
                lens.export(best, out / stem)
    except Exception as error:
        return row | {"status": "failed", "message": cause_of(error)}
    if out:
        with atomic(out / f"{stem}.png") as partial:
            partial.write_bytes(panel)
    return row | outcome | {"panel": f"{stem}.png" if out else None}
