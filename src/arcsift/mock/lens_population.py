"""Lenses as surveys find them: massive red galaxies, groups and clusters, with clumpy sources."""

from pathlib import Path

import numpy as np

from arcsift.mock import catalogue, mass
from arcsift.mock.colours import I_BAND, magnitudes_minus_absolute, nanomaggies
from arcsift.mock.lensing import Lens, lens_source, place_source
from arcsift.mock.light import clumpy_galaxy, real_galaxy

EINSTEIN_RADII_ARCSEC = (0.2, 30.0)
GROUP_RADIUS_ARCSEC = 1.8
MAX_MEMBER_MASSES = 4


def draw_einstein_radius(
    rng: np.random.Generator, least: float = 0, shares: tuple[float, float, float] = (0.8, 0.16, 0.04)
) -> float:
    """Galaxies, groups and clusters in these shares, before those under `least` arcsec are left out."""
    while True:
        typical, scatter = [(1.05, 0.5), (3.3, 0.4), (13, 0.45)][rng.choice(3, p=shares)]
        if (radius := float(np.clip(typical * rng.lognormal(0, scatter), *EINSTEIN_RADII_ARCSEC))) >= least:
            return radius


def draw_redshifts(rng: np.random.Generator) -> tuple[float, float]:
    z_lens = float(np.clip(rng.lognormal(np.log(0.42), 0.5), 0.07, 1.1))
    return z_lens, min(z_lens + 0.25 + rng.gamma(3, 0.45), 4.0)


def lens_galaxies(
    rng: np.random.Generator, x: float, y: float, radius: float, z_lens: float, z_source: float
) -> np.ndarray:
    """The red galaxy that such a lens has at its centre (first row), and its companions."""
    dispersion = min(250 * np.sqrt(radius / mass.sie_einstein_radius(250, z_lens, z_source)), rng.uniform(280, 350))
    absolute_r = -22.3 - 7.5 * np.log10(dispersion / 250) - 0.6 * z_lens + rng.normal(0, 0.5)
    central = catalogue.galaxies(rng, np.array([z_lens]), np.array([absolute_r]), np.array([True]))
    central["x"], central["y"] = x, y
    members = catalogue.satellites(rng, central[0], rng.poisson(0.5 * radius**1.4 + 0.03 * radius**2), 2.5 * radius + 3)
    # Many groups have not one central galaxy but a knot of two to four.
    twins = np.repeat(central, rng.integers(1, 4) * (radius > GROUP_RADIUS_ARCSEC and rng.random() < 0.5))
    twins = catalogue.galaxies(
        rng, twins["redshift"], twins["absolute_r"] + rng.uniform(0.1, 1.5, len(twins)), twins["is_central"]
    )
    offset = min(radius, 7) * rng.uniform(0.25, 0.75, len(twins)) * np.exp(2j * np.pi * rng.random(len(twins)))
    twins["x"], twins["y"], twins["is_central"] = x + offset.real, y + offset.imag, False
    return np.concatenate([central, twins, members])


def halo_between(rng: np.random.Generator, galaxies: np.ndarray, radius: float) -> np.ndarray:
    """The same galaxies with the first, which carries the main mass, moved towards the middle of a group's light."""
    moved = galaxies.copy()
    if radius > GROUP_RADIUS_ARCSEC:
        inner = galaxies[np.hypot(galaxies["x"] - galaxies["x"][0], galaxies["y"] - galaxies["y"][0]) < 0.8 * radius]
        share = rng.uniform(0.4, 1)
        for axis in ("x", "y"):
            middle = np.average(inner[axis], weights=10 ** (-0.4 * inner["absolute_r"]))
            moved[axis][0] += share * (middle - galaxies[axis][0])
    return moved


def build_deflector(rng: np.random.Generator, galaxies: np.ndarray, radius: float, z_source: float) -> mass.Deflector:
    """Mass that follows the light loosely and has this Einstein radius, with a halo for a group or cluster."""
    x, y, z_lens = (float(galaxies[0][name]) for name in ("x", "y", "redshift"))
    angle = galaxies[0]["angle"] + rng.normal(0, 0.2)
    distance = np.hypot(galaxies["x"][1:] - x, galaxies["y"][1:] - y)
    near = np.sort(galaxies[1:][distance < 1.8 * radius], order="absolute_r")[:MAX_MEMBER_MASSES]
    members = mass.member_masses(near, z_source)
    for _, member in members:
        member["theta_E"] = min(member["theta_E"], 0.15 * radius)
    # An isothermal companion at distance d adds a convergence of about θ / 2d, which the main lens need not supply.
    reach = np.maximum(np.hypot(near["x"] - x, near["y"] - y), 0.5 * radius)
    own = radius * (1 - sum(member["theta_E"] / (2 * d) for (_, member), d in zip(members, reach)))
    sie_radius = min(own, rng.uniform(1.6, 2.6) + 0.05 * own)
    axis_ratio = float(np.clip(galaxies[0]["bulge_axis_ratio"] + rng.normal(0, 0.1), 0.4, 0.98))
    components = [
        mass.sie(x, y, sie_radius, axis_ratio, angle),
        mass.shear(x, y, min(rng.rayleigh(0.05), 0.2), rng.uniform(0, np.pi)),
        *members,
    ]
    if own > sie_radius:
        ratio = rng.uniform(2.5, 6)
        deflection = (own - sie_radius) / float(mass.nfw_shape(1 / ratio))
        components.append(mass.nfw(x, y, ratio * radius, deflection, rng.uniform(0.45, 0.95), angle))
    return mass.Deflector(x, y, radius, z_lens, z_source, components)


def draw_source(
    rng: np.random.Generator, z: float, mag_i: float, wavelengths: np.ndarray, stamps: Path | None = None
) -> np.ndarray:
    """A source at the origin: mostly blue and clumpy, now and then red, or a real galaxy from `stamps`."""
    colours = magnitudes_minus_absolute(z, rng.uniform(0.5, 1) if rng.random() < 0.88 else rng.uniform(0.02, 0.2))
    flux = nanomaggies(mag_i + colours - colours[I_BAND], wavelengths)
    radius = float(np.clip(0.15 * 10 ** (0.1 * (24.5 - mag_i)) * rng.lognormal(0, 0.5), 0.03, 0.6))
    return real_galaxy(rng, stamps, radius, flux) if stamps else clumpy_galaxy(rng, radius, flux, wavelengths)


def lens_of(rng: np.random.Generator, deflector: mass.Deflector, source: np.ndarray, ray_step: float) -> Lens:
    """Doubles and quads at ordinary magnifications for a galaxy; giant arcs near the caustics for a cluster."""
    least = float(rng.choice([3.0, 5.0, 9.0] if deflector.einstein_radius < 2.5 else [7.0, 14.0]))
    return lens_source(deflector, source, place_source(rng, deflector, least), ray_step)
