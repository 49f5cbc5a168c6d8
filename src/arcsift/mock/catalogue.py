"""A CosmoDC2-like catalogue: centrals in dark halos and their satellites, each a bulge and a disk."""

from typing import Any

import numpy as np

from arcsift.mock.colours import I_BAND, WAVELENGTHS, magnitudes_minus_absolute
from arcsift.mock.cosmology import arcsec_per_mpc

GALAXY = np.dtype(
    [
        ("x", float),  # arcsec from the centre of the first pixel
        ("y", float),
        ("redshift", float),
        ("magnitudes", float, len(WAVELENGTHS)),
        ("absolute_r", float),
        ("bulge_share", float),  # of the i-band light
        ("bulge_radius", float),  # half-light, along the major axis, arcsec
        ("bulge_axis_ratio", float),
        ("disk_radius", float),
        ("disk_axis_ratio", float),
        ("angle", float),  # of the major axis, radians from +x towards +y
        ("halo_mass", float),  # M☉; a satellite carries its host's
        ("is_central", bool),
    ]
)
Galaxy = Any
"""One row of GALAXY. NumPy has no type for a record with known fields."""
COUNT_SLOPE = 0.31
BRIGHTEST_MAG = 16.0
HOST_MASS = 2e12


def limiting_magnitude(per_arcmin2: float) -> float:
    """The i magnitude that gives this density, from N(<i) = 46 × 10^(0.31 (i − 25)) per arcmin²."""
    return 25 + np.log10(per_arcmin2 / 46) / COUNT_SLOPE


def _young_share(rng: np.random.Generator, is_red: np.ndarray, z: np.ndarray) -> np.ndarray:
    blue = np.clip(rng.normal(0.5 + 0.2 * z, 0.22), 0.15, 1)
    return np.where(is_red, rng.uniform(0, 0.02 + 0.04 * np.minimum(z, 2)), blue)


def galaxies(rng: np.random.Generator, z: np.ndarray, absolute_r: np.ndarray, is_red: np.ndarray) -> np.ndarray:
    """Centrals at the origin, with colours, sizes, shapes and halos drawn to suit their redshift, light and type."""
    count = len(z)
    table = np.zeros(count, GALAXY)
    table["redshift"], table["absolute_r"], table["is_central"] = z, absolute_r, True
    colour_scatter = rng.normal(0, 0.15, (count, 1)) * np.log(WAVELENGTHS / WAVELENGTHS[I_BAND])
    table["magnitudes"] = absolute_r[:, None] + magnitudes_minus_absolute(z, _young_share(rng, is_red, z))
    table["magnitudes"] += colour_scatter
    table["bulge_share"] = np.where(is_red, 1 - rng.beta(0.8, 4, count), rng.beta(0.6, 4, count))
    excess = -20.5 - absolute_r
    arcsec_per_kpc = arcsec_per_mpc(z) / 1000 * (1.7 / (1 + z)) ** 0.7 * rng.lognormal(0, 0.35, count)
    table["disk_radius"] = 2.8 * 10 ** (0.13 * excess) * arcsec_per_kpc
    red_kpc = 1.5 * 10 ** (0.07 * excess + 0.15 * np.maximum(excess, 0))
    table["bulge_radius"] = np.where(is_red, red_kpc * arcsec_per_kpc, 0.45 * table["disk_radius"])
    table["disk_axis_ratio"] = np.sqrt(0.04 + 0.96 * rng.uniform(0, 1, count) ** 1.5)
    table["bulge_axis_ratio"] = 1 - 0.65 * rng.beta(1.8, 3, count)
    table["angle"] = rng.uniform(0, np.pi, count)
    log_mass = 11.85 + 0.22 * excess + 0.4 * np.maximum(excess, 0) + 0.1 * is_red + rng.normal(0, 0.2, count)
    table["halo_mass"] = 10 ** np.minimum(log_mass, 15.2)
    return table


def galaxies_of_magnitude(rng: np.random.Generator, mag_i: np.ndarray) -> np.ndarray:
    """Galaxies of these apparent magnitudes, at the redshifts and types that such galaxies have."""
    z = np.clip(0.155 * 10 ** (0.1 * (mag_i - 17.4)) * rng.lognormal(0, 0.45, len(mag_i)), 0.02, 3)
    while (too_bright := mag_i - magnitudes_minus_absolute(z, 0.3)[:, I_BAND] < -23.8).any():
        z[too_bright] *= 0.85
    excess = -21.3 - mag_i + magnitudes_minus_absolute(z, 0.5)[:, I_BAND]
    is_red = rng.uniform(size=len(z)) < (0.15 + 0.8 / (1 + np.exp(-1.2 * excess))) / (1 + (z / 1.2) ** 4)
    table = galaxies(rng, z, mag_i - magnitudes_minus_absolute(z, np.where(is_red, 0.02, 0.65))[:, I_BAND], is_red)
    shift = mag_i - table["magnitudes"][:, I_BAND]
    table["magnitudes"] += shift[:, None]
    table["absolute_r"] += shift
    return table


def draw_magnitudes(rng: np.random.Generator, count: int, faintest: float) -> np.ndarray:
    least = 10 ** (COUNT_SLOPE * (BRIGHTEST_MAG - faintest))
    return faintest + np.log10(rng.uniform(least, 1, count)) / COUNT_SLOPE


def satellites(rng: np.random.Generator, host: Galaxy, count: int, reach_arcsec: float) -> np.ndarray:
    """Members of the halo of `host`: fainter than it, mostly red, and crowded towards it within `reach_arcsec`."""
    absolute_r = np.maximum(-22.5 + 4.5 * rng.beta(1.8, 1.2, count), host["absolute_r"] + 0.4)
    table = galaxies(rng, np.full(count, host["redshift"]), absolute_r, rng.uniform(size=count) < 0.75)
    offset = reach_arcsec * rng.uniform(0.02, 1, count) ** 0.9 * np.exp(2j * np.pi * rng.uniform(size=count))
    table["x"], table["y"] = host["x"] + offset.real, host["y"] + offset.imag
    table["halo_mass"], table["is_central"] = host["halo_mass"], False
    return table


def generate(rng: np.random.Generator, width_arcsec: float, height_arcsec: float, per_arcmin2: float) -> np.ndarray:
    """The galaxies of a field, complete to the magnitude that gives this density."""
    faintest = limiting_magnitude(per_arcmin2)
    count = rng.poisson(per_arcmin2 * width_arcsec * height_arcsec / 3600)
    table = galaxies_of_magnitude(rng, draw_magnitudes(rng, count, faintest))
    table["x"], table["y"] = rng.uniform(0, width_arcsec, count), rng.uniform(0, height_arcsec, count)
    # A satellite takes the place of a low-mass central of like magnitude, which keeps the number counts.
    free_mag = np.where(table["halo_mass"] < HOST_MASS, table["magnitudes"][:, I_BAND], np.inf)
    for host in table[table["halo_mass"] >= HOST_MASS]:
        reach = 0.4 * (host["halo_mass"] / 1e14) ** (1 / 3) * float(arcsec_per_mpc(host["redshift"]))
        members = satellites(rng, host, rng.poisson((host["halo_mass"] / 2e12) ** 0.8), reach)
        inside = (np.abs(members["x"] / width_arcsec - 0.5) < 0.5) & (np.abs(members["y"] / height_arcsec - 0.5) < 0.5)
        for member in members[inside & (members["magnitudes"][:, I_BAND] < faintest)]:
            if np.isfinite(free_mag[row := np.abs(free_mag - member["magnitudes"][I_BAND]).argmin()]):
                table[row], free_mag[row] = member, np.inf
    return table
