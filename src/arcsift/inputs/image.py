"""What is known of an image before its pixels are read."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from arcsift.errors import InputError
from arcsift.inputs.products import Product
from arcsift.units import ARCSEC_PER_RADIAN

Role = Literal["science", "weight", "error", "flag", "psf", "other"]
QUALITY_ROLES = ("weight", "error", "flag")

FROM_WCS = "the WCS"
MIN_SIDE_PX = 8
MAX_SIDE_PX = 32_768


class Layer(NamedTuple):
    """A two-dimensional array in a file: a FITS extension (`hdu`), a NumPy or HDF5 `array`, or else a picture."""

    path: Path
    hdu: int | None = None
    plane: tuple[int, ...] = ()
    """Its index in a cube."""
    role: Role = "science"
    unusable_bits: int = 0
    """Of a flag map. With 0, any flag rules a pixel out."""
    is_softened: bool = False
    """Whether it is stored on Pan-STARRS's asinh scale."""
    array: str | None = None
    bands_last: bool = False
    """Whether the last number of `plane` indexes an axis after the rows and columns."""

    @property
    def label(self) -> str:
        """The file's name, with the extension or array."""
        return self.path.name + (f"[{inner}]" if (inner := self.hdu or self.array) else "")

    def index_of(self, rows: slice, columns: slice) -> tuple:
        return (*self.plane[:-1], rows, columns, self.plane[-1]) if self.bands_last else (*self.plane, rows, columns)


class Band(NamedTuple):
    """The name is empty if the filter is unknown."""

    name: str = ""
    wavelength_angstrom: float | None = None


class Footprint(NamedTuple):
    centre: tuple[float, float, float]
    """An ICRS unit vector."""
    radius_arcsec: float
    """To the corners."""
    grid: str
    """Equal for extensions whose pixels are the same places on the sky."""


@dataclass(frozen=True)
class Exposure:
    """Layers that share one pixel grid in one file: a plain image, a chip, a stamp, a cube of bands or a picture."""

    layers: tuple[Layer, ...]
    bands: tuple[Band, ...]
    shape: tuple[int, int]
    quality: tuple[tuple[Layer, ...], ...]
    """For each layer, the weight, error and flag layers that go with it."""
    footprint: Footprint | None = None
    """None without a usable WCS."""
    pixel_scale: float | None = None
    scale_origin: str = ""
    instrument: str = ""
    part: int | None = None
    """Its number, where the file holds several chips or stamps."""
    notes: tuple[str, ...] = ()
    product: str = ""
    """The name of the survey product that it was recognised as."""
    role_is_guess: bool = False
    """Whether only a word in the file's name says what it is."""
    stack: tuple[int, ...] = ()
    """For a stack of stamps, the lengths of the axes that count them. They come before each layer's `plane`."""
    stamp_number: int | None = None

    @property
    def role(self) -> Role:
        return self.layers[0].role

    @property
    def stamp_count(self) -> int:
        return math.prod(self.stack)

    def stamp(self, number: int) -> Exposure:
        """One stamp of a stack."""
        index = tuple(map(int, np.unravel_index(number, self.stack))) if self.stack else ()

        def placed(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
            return tuple(layer._replace(plane=index + layer.plane) for layer in layers)

        return replace(self, layers=placed(self.layers), quality=tuple(map(placed, self.quality)), stack=())

    def stamps(self) -> list[Exposure]:
        return [self.stamp(number) for number in range(self.stamp_count)]

    def lies_elsewhere(self, other: Exposure) -> bool:
        """Whether their WCSs put them at different places."""
        if not (self.footprint and other.footprint):
            return False
        offset = ARCSEC_PER_RADIAN * math.dist(self.footprint.centre, other.footprint.centre)
        return offset > 0.05 * self.footprint.radius_arcsec

    def fits(self, maps: Exposure) -> bool:
        return (self.shape, self.stack) == (maps.shape, maps.stack) and not self.lies_elsewhere(maps)

    @property
    def path(self) -> Path:
        return self.layers[0].path

    @property
    def is_picture(self) -> bool:
        return self.layers[0].hdu is None and self.layers[0].array is None


def with_product(exposure: Exposure, product: Product | None) -> Exposure:
    """With the product's name and, if the file states no pixel scale, the product's."""
    if product and product.pixel_scale_arcsec and not exposure.pixel_scale:
        exposure = replace(
            exposure, pixel_scale=product.pixel_scale_arcsec, scale_origin=f"the product, {product.name}"
        )
    return replace(exposure, product=product.name) if product else exposure


def with_quality(exposure: Exposure, maps: Exposure) -> Exposure:
    """Attach quality maps: plane by plane if there are as many as bands, and otherwise the first to every band."""
    layers = maps.layers if len(maps.layers) == len(exposure.layers) else maps.layers[:1] * len(exposure.layers)
    return replace(exposure, quality=tuple((*known, layer) for known, layer in zip(exposure.quality, layers)))


@dataclass(frozen=True)
class Image:
    """Exposures of one piece of sky in different bands. Positions refer to the pixel grid of the first."""

    exposures: tuple[Exposure, ...]

    @property
    def reference(self) -> Exposure:
        return self.exposures[0]

    @property
    def name(self) -> str:
        numbers = self.reference.part, self.reference.stamp_number
        return str(self.reference.path) + "".join(f"[{number}]" for number in numbers if number is not None)

    @property
    def stamp_count(self) -> int:
        return self.reference.stamp_count

    def stamp(self, number: int) -> Image:
        """One stamp of a stack. An image that is no stack is its own only stamp."""
        shown = number if self.stamp_count > 1 else None
        return Image(tuple(replace(each.stamp(number), stamp_number=shown) for each in self.exposures))

    @property
    def files(self) -> list[Path]:
        """Every file that it reads."""
        layers = [layer for each in self.exposures for layer in (*each.layers, *sum(each.quality, ()))]
        return list(dict.fromkeys(layer.path for layer in layers))

    @property
    def planes(self) -> list[tuple[Exposure, int]]:
        """Each band as its exposure and layer number, bluest first. Bands of unknown wavelength keep their order."""
        planes = [(each, n) for each in self.exposures for n in range(len(each.layers))]
        if not all(each.bands[n].wavelength_angstrom for each, n in planes) and len(self.exposures) == 1:
            return planes
        return sorted(planes, key=lambda plane: plane[0].bands[plane[1]].wavelength_angstrom or float("inf"))

    @property
    def band_names(self) -> list[str]:
        return [each.bands[n].name or f"band{number}" for number, (each, n) in enumerate(self.planes, 1)]

    @property
    def megapixels(self) -> float:
        return self.reference.shape[0] * self.reference.shape[1] / 1e6


class Skipped(Exception):
    """A sound file that holds nothing to search, such as a table or a PSF."""


def check_size(shape: tuple[int, ...]) -> None:
    height, width = shape[-2:]
    if max(height, width) > MAX_SIDE_PX:
        raise InputError(f"the image is {width} × {height} px; the limit is {MAX_SIDE_PX} px a side, so cut it up")
