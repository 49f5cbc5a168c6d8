"""A piece of mock sky before any telescope looks at it."""

from dataclasses import dataclass, field

import numpy as np

from arcsift.instruments import Instrument
from arcsift.mock import catalogue
from arcsift.mock.cosmodc2 import cut_field
from arcsift.mock.lensing import Lens
from arcsift.settings import MockSettings


@dataclass
class Scene:
    """Light is blobs in arcsec and nanomaggies, in the bands of `instrument`, on an image of `shape` pixels."""

    instrument: Instrument
    shape: tuple[int, int]
    objects: list[np.ndarray] = field(default_factory=list)
    lenses: list[Lens] = field(default_factory=list)
    labels: list[tuple[str, float, float]] = field(default_factory=list)
    """The kind and position of each object that might be taken for a lens."""
    cosmic_rays_per_megapixel: float = 0.0
    bleeds: bool = False

    @property
    def size_arcsec(self) -> tuple[float, float]:
        """Width and height, between the centres of the outermost pixels."""
        scale = self.instrument.pixel_scale_arcsec
        return (self.shape[1] - 1) * scale, (self.shape[0] - 1) * scale

    @property
    def area_arcmin2(self) -> float:
        return self.size_arcsec[0] * self.size_arcsec[1] / 3600

    @property
    def ray_step(self) -> float:
        """A spacing of rays, in arcsec, that resolves both the pixels and the PSF."""
        return min(self.instrument.pixel_scale_arcsec / 2.5, self.instrument.psf.fwhm_arcsec / 3.5)

    def add(self, kind: str, x: float, y: float, light: np.ndarray) -> None:
        self.objects.append(light)
        self.labels.append((kind, float(x), float(y)))

    def random_places(self, rng: np.random.Generator, per_arcmin2: float) -> np.ndarray:
        return rng.uniform((0, 0), self.size_arcsec, (rng.poisson(per_arcmin2 * self.area_arcmin2), 2))

    def field_galaxies(self, rng: np.random.Generator, settings: MockSettings) -> np.ndarray:
        if settings.catalogue:
            return cut_field(rng, settings.catalogue, *self.size_arcsec, settings.galaxies_per_arcmin2)
        return catalogue.generate(rng, *self.size_arcsec, settings.galaxies_per_arcmin2)
