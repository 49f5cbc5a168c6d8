"""Deflectors: pseudo-elliptical NFW halos, singular isothermal ellipsoids and shear (CSST paper, equations 1 to 8)."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from lenstronomy.LensModel.Profiles.nfw_ellipse_potential import NFWEllipsePotential
from lenstronomy.LensModel.Profiles.shear import Shear
from lenstronomy.LensModel.Profiles.sie import SIE
from lenstronomy.Util.param_util import ellipticity2phi_q, phi_q2_ellipticity

from arcsift.mock.cosmology import (
    ARCSEC_PER_RADIAN,
    GRAVITY_MPC_KM2_S2_MSUN,
    LIGHT_SPEED_KM_S,
    Real,
    arcsec_per_mpc,
    distance_ratio,
    hubble,
)

MAX_DISPERSION_KM_S = 400.0
PROFILES = {"SIE": SIE(), "NFW_ELLIPSE_POTENTIAL": NFWEllipsePotential(), "SHEAR": Shear()}
STRENGTHS = ("theta_E", "alpha_Rs", "gamma1", "gamma2")

Component = tuple[str, dict[str, Any]]
"""A lenstronomy profile's name and arguments."""


def velocity_dispersion(absolute_r: Real, z: Real, *, as_printed: bool = False) -> np.ndarray:
    """Equation 8, σ = 142 (L/L*)^⅓ km/s. L* brightens with redshift, but fades if the paper's sign is taken."""
    m_star = -20.44 + (1.5 if as_printed else -1.5) * (z - 0.1)
    return np.minimum(142 * 10 ** (-0.4 * (absolute_r - m_star) / 3), MAX_DISPERSION_KM_S)


def sie_einstein_radius(dispersion_km_s: Real, z_lens: Real, z_source: Real) -> np.ndarray:
    """Equation 7, in arcsec."""
    return 4 * np.pi * (dispersion_km_s / LIGHT_SPEED_KM_S) ** 2 * distance_ratio(z_lens, z_source) * ARCSEC_PER_RADIAN


def concentration(mass: Real, z: Real) -> Real:
    """c200 of Duffy et al. (2008)."""
    return 5.71 * (mass * 0.71 / 2e12) ** -0.084 * (1 + z) ** -0.47


def nfw_angles(mass: Real, z_lens: Real, z_source: Real) -> tuple[np.ndarray, np.ndarray]:
    """The scale radius θ_s of a halo of M200c = `mass`, and the deflection there, both in arcsec."""
    c = concentration(mass, z_lens)
    scale_mpc = (GRAVITY_MPC_KM2_S2_MSUN * mass / (100 * hubble(z_lens) ** 2)) ** (1 / 3) / c
    projected_mass = mass * (1 + np.log(0.5)) / (np.log(1 + c) - c / (1 + c))
    bending = 4 * GRAVITY_MPC_KM2_S2_MSUN * projected_mass / (LIGHT_SPEED_KM_S**2 * scale_mpc)
    return scale_mpc * arcsec_per_mpc(z_lens), bending * distance_ratio(z_lens, z_source) * ARCSEC_PER_RADIAN


def nfw_shape(x: Real) -> np.ndarray:
    """The deflection of a round NFW halo at x = θ/θ_s, over that at x = 1."""
    return PROFILES["NFW_ELLIPSE_POTENTIAL"].nfw.g_(np.ravel(x)).reshape(np.shape(x)) / x / (1 + np.log(0.5))


def einstein_radius(sie_radius: Real, scale_radius: Real, scale_deflection: Real) -> np.ndarray:
    """Where the deflection of a round SIE + NFW lens equals the radius, in arcsec."""
    radius = np.asarray(sie_radius + scale_deflection + 1e-6)
    # The halo's deflection rises more slowly than the radius, so this fixed-point iteration converges from above.
    for _ in range(25):
        radius = sie_radius + scale_deflection * nfw_shape(np.maximum(radius / scale_radius, 1e-6))
    return radius


def _placed(x: float, y: float, axis_ratio: float, angle: float) -> dict[str, float]:
    e1, e2 = phi_q2_ellipticity(angle, axis_ratio)
    return {"center_x": x, "center_y": y, "e1": e1, "e2": e2}


def sie(x: float, y: float, radius: float, axis_ratio: float, angle: float) -> Component:
    return "SIE", {"theta_E": radius} | _placed(x, y, axis_ratio, angle)


def nfw(x: float, y: float, scale_radius: float, scale_deflection: float, axis_ratio: float, angle: float) -> Component:
    """The Golse & Kneib halo. `axis_ratio` is the mass's; the potential is a third as flat, which avoids peanuts."""
    shape = _placed(x, y, 1 - (1 - axis_ratio) / 3, angle)
    return "NFW_ELLIPSE_POTENTIAL", {"Rs": scale_radius, "alpha_Rs": scale_deflection} | shape


def shear(x: float, y: float, strength: float, angle: float) -> Component:
    return "SHEAR", {
        "gamma1": strength * np.cos(2 * angle),
        "gamma2": strength * np.sin(2 * angle),
        "ra_0": x,
        "dec_0": y,
    }


@dataclass
class Deflector:
    """A lens at (x, y), scaled for one source plane. All angles are in arcsec."""

    x: float
    y: float
    einstein_radius: float
    z_lens: float
    z_source: float
    components: list[Component] = field(default_factory=list)

    @property
    def description(self) -> dict[str, Any]:
        """The main mass's shape, the external shear, and every component as lenstronomy takes it."""
        main = self.components[0][1] if self.components else {}
        angle, axis_ratio = ellipticity2phi_q(main.get("e1", 0), main.get("e2", 0))
        shear = sum(complex(own["gamma1"], own["gamma2"]) for name, own in self.components if name == "SHEAR")
        profiles = [
            [name, {key: round(float(value), 6) for key, value in own.items()}] for name, own in self.components
        ]
        return {
            "axis_ratio": float(axis_ratio),
            "angle": float(np.degrees(angle) % 180),
            "shear": abs(shear),
            "shear_angle": float(np.angle(shear, deg=True) / 2 % 180),
            "lens_model": json.dumps(profiles),
        }

    def for_source_at(self, z_source: float) -> Deflector:
        """The same mass, whose deflections scale with D_ls / D_s. The Einstein radius scales as an isothermal one."""
        factor = float(distance_ratio(self.z_lens, z_source) / distance_ratio(self.z_lens, self.z_source))
        components = [
            (name, {key: value * factor if key in STRENGTHS else value for key, value in arguments.items()})
            for name, arguments in self.components
        ]
        return Deflector(self.x, self.y, self.einstein_radius * factor, self.z_lens, z_source, components)

    def shoot(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lens equation: the source positions of rays through (x, y)."""
        source_x, source_y = x.copy(), y.copy()
        for name, arguments in self.components:
            alpha_x, alpha_y = PROFILES[name].derivatives(x, y, **arguments)
            source_x -= alpha_x
            source_y -= alpha_y
        return source_x, source_y

    def magnification(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of a point image at (x, y), signed by its parity."""
        h = 1e-5 * self.einstein_radius
        u, v = (part.reshape(3, -1) for part in self.shoot(np.hstack([x, x + h, x]), np.hstack([y, y, y + h])))
        return h * h / ((u[1] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (v[1] - v[0]))


def catalogue_angles(
    galaxies: np.ndarray, z_source: Real, *, as_printed: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The SIE radius, and the halo's scale radius and deflection, of catalogue galaxies. Only centrals have a halo."""
    z = galaxies["redshift"]
    scale_radius, scale_deflection = nfw_angles(galaxies["halo_mass"], z, z_source)
    sie_radius = sie_einstein_radius(velocity_dispersion(galaxies["absolute_r"], z, as_printed=as_printed), z, z_source)
    return sie_radius, scale_radius, scale_deflection * galaxies["is_central"]


def member_masses(members: np.ndarray, z_source: float, *, as_printed: bool = False) -> list[Component]:
    radii = catalogue_angles(members, z_source, as_printed=as_printed)[0]
    return [sie(m["x"], m["y"], radius, m["bulge_axis_ratio"], m["angle"]) for m, radius in zip(members, radii)]
