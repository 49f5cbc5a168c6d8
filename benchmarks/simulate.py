"""`arcsift simulate` beside a plain GalSim loop, and the memory of a whole chip."""

import tempfile
import time

import galsim
import numpy as np
from timing import cost_of, per_extra_tile

from arcsift.instruments import load_instrument
from arcsift.mock import catalogue
from arcsift.mock.light import bulge_and_disk_flux

CSST = load_instrument("csst")
PSF = galsim.OpticalPSF(lam=700, diam=2.0, defocus=0.05, astig1=0.03, coma1=0.03)


def galsim_tile(rng: np.random.Generator) -> None:
    """85 bulge + disk galaxies, each convolved with one optical PSF and drawn per band, then CCD noise."""
    galaxies = catalogue.galaxies_of_magnitude(
        rng, catalogue.draw_magnitudes(rng, 85, catalogue.limiting_magnitude(55.6))
    )
    fluxes = np.array(bulge_and_disk_flux(galaxies, CSST.wavelengths)) * CSST.electrons_per_nanomaggy
    places = rng.integers(1, 1000, (85, 2))
    for band, sky in enumerate(CSST.background_e):
        image = galsim.ImageF(1000, 1000, scale=0.074)
        for galaxy, flux, (x, y) in zip(galaxies, fluxes[:, :, band].T, places):
            parts = []
            for profile, name, share in zip((galsim.DeVaucouleurs, galsim.Exponential), ("bulge", "disk"), flux):
                q = galaxy[f"{name}_axis_ratio"]
                round_one = profile(half_light_radius=galaxy[f"{name}_radius"] * q**0.5, flux=share)
                parts.append(round_one.shear(q=q, beta=galaxy["angle"] * galsim.radians))
            stamp = galsim.Convolve(galsim.Add(parts), PSF).drawImage(scale=0.074, center=galsim.PositionD(x, y))
            image[stamp.bounds & image.bounds] += stamp[stamp.bounds & image.bounds]
        image.addNoise(galsim.CCDNoise(galsim.BaseDeviate(1), sky_level=sky, read_noise=5))


def galsim_loop(tiles: int) -> float:
    start = time.process_time()
    for number in range(tiles):
        galsim_tile(np.random.default_rng(number))
    return time.process_time() - start


def simulate(*options: object) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as out:
        return cost_of("arcsift", "simulate", "--out", out, "--cores", 1, "--seed", 314, *options)


peer = per_extra_tile("GalSim loop", galsim_loop, 1, 7)
for recipe in ("paper", "realistic"):
    per_extra_tile(recipe, lambda tiles, recipe=recipe: simulate("--tiles", tiles, "--recipe", recipe)[0], 4, 54, peer)
print("Whole chip:", simulate("--tiles", 1, "--whole-chip"))
