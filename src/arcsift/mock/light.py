"""The light of ordinary galaxies and of lensed sources."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from astropy.io import fits

from arcsift.errors import InputError
from arcsift.imaging.noise import pixel_noise
from arcsift.imaging.resampling import shrink
from arcsift.mock.blobs import FLUX, blobs, inclination, sersic, transform
from arcsift.mock.catalogue import Galaxy
from arcsift.mock.colours import nanomaggies, tilt

BULGE_REDDENING = 0.4


def bulge_and_disk_flux(galaxies: np.ndarray, wavelengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nanomaggies per band. The bulge takes a larger share towards the red."""
    total = nanomaggies(galaxies["magnitudes"], wavelengths)
    share = np.asarray(galaxies["bulge_share"])[..., None]
    bulge = share * tilt(wavelengths, -BULGE_REDDENING)
    share = bulge / (bulge + 1 - share)
    return total * share, total * (1 - share)


def smooth_galaxies(galaxies: np.ndarray, wavelengths: np.ndarray, bulge_index: float = 4) -> np.ndarray:
    """A de Vaucouleurs bulge and an exponential disk: one set of blobs per galaxy."""
    x, y, angle = galaxies["x"], galaxies["y"], galaxies["angle"]
    bulge, disk = bulge_and_disk_flux(galaxies, wavelengths)
    parts = (
        sersic(x, y, galaxies["bulge_radius"], galaxies["bulge_axis_ratio"], angle, bulge, bulge_index),
        sersic(x, y, galaxies["disk_radius"], galaxies["disk_axis_ratio"], angle, disk, 1),
    )
    return np.concatenate(parts, axis=-2)


def elliptical(rng: np.random.Generator, galaxy: Galaxy, wavelengths: np.ndarray) -> np.ndarray:
    """An early-type galaxy whose isophotes twist, change shape and grow bluer outwards, as real ones do."""
    index = float(rng.choice([2.5, 3, 4, 4, 5]))
    light = smooth_galaxies(galaxy, wavelengths, index)
    size = np.log((light[:, 2] + light[:, 4]) / galaxy["bulge_radius"] ** 2 + 1e-3) / 2
    stretch = np.clip(complex(*rng.normal(0, 0.035, 2)) * size, -0.15, 0.15) * np.sqrt(
        light[:, 2] * light[:, 4] - light[:, 3] ** 2
    )
    light[:, 2:5] += np.column_stack([stretch.real, stretch.imag, -stretch.real]) + abs(stretch)[:, None] * [1, 0, 1]
    light[:, :2] += rng.normal(0, 0.015, 2) * np.sqrt(light[:, 2:3] + light[:, 4:5])
    light[:, FLUX] *= tilt(wavelengths, rng.uniform(0, 0.1) * np.clip(size, -3, 2))
    return light


def knots(
    rng: np.random.Generator, place: np.ndarray, width: float, flux: np.ndarray, wavelengths: np.ndarray
) -> np.ndarray:
    """Star-forming knots of varied size, light and colour at complex positions `place`, with `flux` in all."""
    count = len(place)
    shares = rng.lognormal(0, 0.8, count)
    each = flux * (shares / shares.sum())[:, None] * tilt(wavelengths, rng.normal(0.2, 0.3, count))
    major = width * rng.lognormal(0, 0.45, count)
    return blobs(place.real, place.imag, major, major * rng.uniform(0.5, 1, count), rng.uniform(0, np.pi, count), each)


def clumpy_galaxy(rng: np.random.Generator, radius: float, flux: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """A star-forming galaxy at the origin: a disk with a few bright clumps."""
    count, share = rng.integers(1, 9), rng.uniform(0.1, 0.75)
    place = radius * 0.8 * (rng.normal(size=count) + 1j * rng.normal(size=count))
    disk = sersic(0, 0, radius, 1, 0, flux * (1 - share), float(rng.choice([0.5, 1, 1, 2])))
    light = np.vstack([disk, knots(rng, place, 0.22 * radius, flux * share, wavelengths)])
    return transform(light, inclination(rng.uniform(0.35, 1), rng.uniform(0, np.pi)), 0, 0)


@lru_cache(maxsize=1)
def read_stamps(path: Path) -> list[np.ndarray]:
    """Galaxy images, one per extension as in GalSim's real-galaxy files, each as rows of (x, y, σ, share of light).

    Positions and widths are in half-light radii. Stamps with no galaxy clearly above the noise are left out.
    """
    stamps = []
    try:
        with fits.open(path) as hdus:
            planes = [np.array(hdu.data, np.float32) for hdu in hdus if hdu.is_image and len(hdu.shape) == 2]
    except OSError as error:
        raise InputError(f"{path}: {error}") from None
    for plane in planes:
        plane = shrink(np.nan_to_num(plane), max(1, max(plane.shape) / 32))
        rows, columns = np.nonzero(plane > 3 * pixel_noise(plane))
        if len(rows) >= 12:
            share = plane[rows, columns] / plane[rows, columns].sum()
            x, y = columns - share @ columns, rows - share @ rows
            order = np.argsort(np.hypot(x, y))
            radius = max(np.hypot(x, y)[order][np.searchsorted(np.cumsum(share[order]), 0.5)], 1)
            stamps.append(np.column_stack([x / radius, y / radius, np.full(len(x), 0.6 / radius), share]))
    if not stamps:
        raise InputError(f"{path}: no extension holds a galaxy image")
    return stamps


def real_galaxy(rng: np.random.Generator, path: Path, radius: float, flux: np.ndarray) -> np.ndarray:
    """A random real galaxy at the origin, turned, and scaled to this half-light radius and flux."""
    stamps = read_stamps(path)
    x, y, width, share = stamps[rng.integers(len(stamps))].T
    light = blobs(x, y, width, width, 0.0, share[:, None] * flux)
    return transform(light, radius * inclination(1, rng.uniform(0, 2 * np.pi)), 0, 0)
