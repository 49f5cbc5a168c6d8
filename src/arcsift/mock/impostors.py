"""What fools lens finders. Each function gives blobs, in arcsec and nanomaggies."""

import numpy as np

from arcsift.instruments import Instrument
from arcsift.mock.blobs import blobs, inclination, sersic, transform
from arcsift.mock.catalogue import Galaxy
from arcsift.mock.colours import nanomaggies, star_colours, tilt
from arcsift.mock.light import bulge_and_disk_flux, clumpy_galaxy, knots


def _strand(path: np.ndarray, width: float | np.ndarray, weights: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """A smooth band of light along the complex points of `path`."""
    step = np.gradient(path)
    shares = (weights / weights.sum())[:, None]
    return blobs(path.real, path.imag, np.hypot(0.7 * abs(step), width), width, np.angle(step), flux * shares)


def _scatter(rng: np.random.Generator, path: np.ndarray, count: int, spread: float) -> np.ndarray:
    return rng.choice(path, count) + spread * (rng.normal(size=count) + 1j * rng.normal(size=count))


def _on_sky(galaxy: Galaxy, face_on: list[np.ndarray], bulge: np.ndarray, axis_ratio: float) -> np.ndarray:
    x, y, angle, radius = galaxy["x"], galaxy["y"], galaxy["angle"], galaxy["disk_radius"]
    disk = transform(np.vstack(face_on), radius * inclination(axis_ratio, angle), x, y)
    return np.vstack([disk, sersic(x, y, 0.4 * galaxy["bulge_radius"], 0.5 + axis_ratio / 2, angle, bulge, 2)])


def spiral(rng: np.random.Generator, galaxy: Galaxy, wavelengths: np.ndarray) -> np.ndarray:
    """A disk with logarithmic arms, knots along them, and often a bar."""
    bulge, disk = bulge_and_disk_flux(galaxy, wavelengths)
    arms, arm_share, knot_share = rng.choice([1, 2, 2, 2, 2, 3, 4]), rng.uniform(0.15, 0.6), rng.uniform(0.05, 0.4)
    start, phase = rng.uniform(0.25, 0.8), rng.uniform(0, 2 * np.pi)
    winding = rng.choice([-1, 1]) / np.tan(np.radians(rng.uniform(8, 32)))
    smooth = disk * (1 - arm_share) * tilt(wavelengths, -0.2)
    bar_share = rng.uniform(0.1, 0.35) * (rng.random() < 0.45)
    parts = [
        sersic(0, 0, 1, 1, 0, smooth * (1 - bar_share), 1),
        blobs(0, 0, 0.6 * start, 0.2 * start, phase, smooth * bar_share),
    ]
    for arm in range(arms):
        radius = np.geomspace(start, rng.uniform(1.3, 2.6), 26)
        angle = phase + 2 * np.pi * arm / arms + rng.normal(0, 0.15) + winding * np.log(radius / start)
        path = radius * np.exp(1j * angle)
        flux = disk * arm_share / arms * rng.lognormal(0, 0.3) * tilt(wavelengths, rng.uniform(0.1, 0.8))
        weights = radius**1.5 * np.exp(-1.3 * radius) * rng.lognormal(0, 0.3, 26)
        parts.append(_strand(path, rng.uniform(0.06, 0.16) * np.sqrt(radius + 0.3), weights, flux * (1 - knot_share)))
        parts.append(
            knots(rng, _scatter(rng, path, int(rng.integers(3, 16)), 0.1), 0.04, flux * knot_share, wavelengths)
        )
    return _on_sky(galaxy, parts, bulge + 0.02 * disk, max(galaxy["disk_axis_ratio"], 0.3))


def ring(rng: np.random.Generator, galaxy: Galaxy, wavelengths: np.ndarray) -> np.ndarray:
    """A red core inside a knotty, star-forming ring, often joined to it by a bar."""
    total = sum(bulge_and_disk_flux(galaxy, wavelengths))
    radius, share, phase = rng.uniform(0.9, 1.6), rng.uniform(0.15, 0.5), rng.uniform(0, 2 * np.pi)
    angle = np.linspace(0, 2 * np.pi, 36, endpoint=False)
    path = radius * np.exp(1j * angle)
    flux = total * share * tilt(wavelengths, rng.uniform(0.1, 1))
    core = total * (1 - share) * tilt(wavelengths, -0.4)
    weights = 1 + rng.uniform(0, 0.5) * np.cos(angle - phase) + rng.uniform(0, 0.3) * np.cos(2 * (angle - phase))
    parts = [
        _strand(path, radius * rng.uniform(0.1, 0.25), weights, 0.8 * flux),
        knots(rng, _scatter(rng, path, int(rng.integers(8, 30)), 0.1 * radius), 0.05, 0.2 * flux, wavelengths),
        sersic(0, 0, radius * rng.uniform(0.6, 1.1), 1, 0, 0.4 * core, 1),
        blobs(0, 0, 0.45 * radius, 0.14 * radius, phase, core * rng.uniform(0.05, 0.35) * (rng.random() < 0.6)),
    ]
    return _on_sky(galaxy, parts, core * rng.uniform(0.2, 0.5), rng.uniform(0.4, 1))


def merger(rng: np.random.Generator, galaxy: Galaxy, wavelengths: np.ndarray) -> np.ndarray:
    """Two galaxies in contact, with tidal tails."""
    bulge, disk = bulge_and_disk_flux(galaxy, wavelengths)
    total = bulge + disk
    other = rng.uniform(0.7, 3) * np.exp(2j * np.pi * rng.random())
    companion = total * rng.uniform(0.1, 0.5) * tilt(wavelengths, rng.normal(0, 0.5))
    parts = [
        clumpy_galaxy(rng, 0.8, 0.5 * total, wavelengths),
        transform(clumpy_galaxy(rng, rng.uniform(0.3, 0.8), companion, wavelengths), np.eye(2), other.real, other.imag),
    ]
    for origin in (0, other)[: rng.integers(1, 3)]:
        along = np.linspace(0.1, 1, 20)
        path = origin + rng.uniform(2, 5) * along * np.exp(1j * (rng.uniform(0, 7) + rng.normal(0, 1.5) * along))
        parts.append(_strand(path, 0.15 + rng.uniform(0.1, 0.4) * along, 1.3 - along, total * rng.uniform(0.05, 0.25)))
    return _on_sky(galaxy, parts, 0.2 * total, rng.uniform(0.5, 1))


def edge_on(rng: np.random.Generator, galaxy: Galaxy, wavelengths: np.ndarray) -> np.ndarray:
    """A thin disk seen from the side, with knots and a slight warp."""
    bulge, disk = bulge_and_disk_flux(galaxy, wavelengths)
    along = np.linspace(-2.6, 2.6, 21)
    path = along + 1j * (rng.normal(0, 0.008) * along**3 + rng.normal(0, 0.008) * along**2)
    thickness = rng.uniform(0.06, 0.2)
    parts = [
        _strand(path, thickness, np.exp(-(abs(along) ** rng.uniform(1, 2)) / 1.2), 0.6 * disk),
        sersic(0, 0, 1, 2 * thickness, 0, 0.3 * disk * tilt(wavelengths, -0.3), 1),
        knots(rng, _scatter(rng, path[3:-3], 6, 0.04), 0.06, disk * rng.uniform(0, 0.15), wavelengths),
    ]
    light = _on_sky(galaxy, parts, 0 * bulge, 1)
    x, y, angle = galaxy["x"], galaxy["y"], galaxy["angle"]
    return np.vstack([light, sersic(x, y, 0.3 * galaxy["disk_radius"], 0.55, angle, bulge, 2)])


def star(rng: np.random.Generator, x: float, y: float, mag_i: float, instrument: Instrument, roll: float) -> np.ndarray:
    """A point with the scattered halo and diffraction spikes that lie beyond the PSF's kernel."""
    flux = nanomaggies(mag_i + star_colours(rng.uniform(3000, 7500)), instrument.wavelengths)
    core = max(instrument.psf.fwhm_arcsec, 0.12)
    widths = core * np.array([0, 3, 6, 12, 24, 48])
    shares = np.array([0.955, 0.016, 0.009, 0.005, 0.003, 0.002])
    parts = [blobs(x, y, widths, widths, 0.0, flux * shares[:, None])]
    lines = instrument.psf.spikes // 2
    lengths = core * np.array([4, 10, 25, 60, 160])
    strength = (0.025 if instrument.psf.kind == "optical" else 0.002) * np.array([0.5, 0.28, 0.15, 0.07, 0.03])
    for line in range(lines):
        parts.append(blobs(x, y, lengths, 0.1 * core, roll + np.pi * line / lines, flux * strength[:, None] / lines))
    return np.vstack(parts)


def trail(rng: np.random.Generator, x: float, y: float, instrument: Instrument) -> np.ndarray:
    """A satellite's or an asteroid's straight track, in one band."""
    length = rng.choice([rng.uniform(3, 20), 300])
    path = complex(x, y) + np.linspace(-0.5, 0.5, 30) * length * np.exp(2j * np.pi * rng.random())
    band = np.arange(len(instrument.bands)) == rng.integers(len(instrument.bands))
    per_px = np.sqrt(instrument.sky_variance) / instrument.electrons_per_nanomaggy * rng.lognormal(2.5, 0.8)
    return _strand(path, rng.uniform(0.02, 0.3), np.ones(30), band * per_px * length / instrument.pixel_scale_arcsec)


GALAXY_KINDS = {"spiral": spiral, "ring": ring, "merger": merger, "edge_on": edge_on}
