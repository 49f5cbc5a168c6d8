"""Working out, from headers alone, which arrays of a FITS file are bands, chips, stamps and quality maps."""

import math
import os
import re
import warnings
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from arcsift.errors import InputError
from arcsift.files import decompressor
from arcsift.inputs import names
from arcsift.inputs.astrometry import grid_key, header_scale, locate
from arcsift.inputs.cubes import Layout, layout_of, plane_shape
from arcsift.inputs.image import (
    FROM_WCS,
    MIN_SIDE_PX,
    QUALITY_ROLES,
    Band,
    Exposure,
    Footprint,
    Layer,
    Role,
    Skipped,
    check_size,
    with_product,
    with_quality,
)
from arcsift.inputs.products import Product, Rule, load_products, recognised
from arcsift.settings import SearchSettings

ROLE_KEYWORDS = ("PRODTYPE", "IMTYPE", "EXTTYPE")


class _Cards(Mapping[str, Any]):
    """A header whose unparsable cards count as absent."""

    def __init__(self, header: fits.Header) -> None:
        self.header = header

    def __getitem__(self, key: str) -> Any:
        try:
            return self.header[key]
        except fits.VerifyError:
            raise KeyError(key) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.header)

    def __len__(self) -> int:
        return len(self.header)


@dataclass
class _Extension:
    """An image extension, with the product that it belongs to and the product's rule for it."""

    path: Path
    hdus: fits.HDUList
    number: int
    header: Mapping[str, Any]
    """Its own cards, and then those of the primary header."""
    product: Product | None
    rule: Rule | None

    @property
    def hdu(self) -> Any:
        return self.hdus[self.number]

    @property
    def context(self) -> str:
        """Text that may tell whose filter names these are."""
        return f"{self.header.get('TELESCOP')} {self.header.get('INSTRUME')} {self.path.name}"

    def stated_role(self) -> Role | None:
        """What the product, the extension's name or its header says that it is."""
        name, own = self.hdu.name, _Cards(self.hdu.header)
        if self.rule:
            return names.role_of(self.rule)
        if name.lower() in names.OTHER_EXTENSIONS or name.upper().startswith("VAR_"):
            return "other"
        role = names.role_in(" ".join([name, *(str(own.get(key, "")) for key in ROLE_KEYWORDS)]))
        return role if role != "science" or name.upper() == "SCI" else None

    def band(self) -> Band:
        own, context = _Cards(self.hdu.header), self.context
        sources = (
            names.header_band(own, context),
            names.band_in(self.hdu.name, context),
            names.header_band(self.header, context),
        )
        band = next((band for band in sources if band.name), names.band_in(names.stem(self.path), context))
        return names.product_band(self.product, self.header, context, band) if self.product else band


def _cube_bands(header: Mapping[str, Any], count: int, context: str) -> list[Band]:
    for prefix in ("BAND", "FILTER", "FILT"):
        for first in (0, 1):
            values = [header.get(f"{prefix}{n + first}") for n in range(count)]
            if all(isinstance(value, str) for value in values):
                return [names.filter_band(str(value), context) for value in values]
    listed = str(header.get("BANDS", header.get("FILTERS", "")))
    for words in (names.words(listed), list(listed)):
        if len(words) == count:
            return [names.filter_band(word, context) for word in words]
    return [Band()] * count


def _are_chips(header: Mapping[str, Any]) -> bool:
    return header.get("INSTRUME") == "WFPC2" or bool(
        re.search("(?i)group|chip|ccd|detector", str(header.get("CTYPE3")))
    )


def _placement(extension: _Extension, located: dict[str, tuple[Footprint, float]]) -> dict[str, Any]:
    """The fields of an `Exposure` that say where it lies and how large its pixels are."""
    own, fields = extension.hdu.header, dict[str, Any]()
    try:
        if "CTYPE1" in own or "PLTRAH" in own:
            if (key := grid_key(extension.hdu)) not in located:
                located[key] = locate(extension.hdus, extension.number)
            return {"footprint": located[key][0], "pixel_scale": located[key][1], "scale_origin": FROM_WCS}
    except Exception as error:
        fields["notes"] = (f"no sky coordinates: astropy cannot use the WCS ({str(error).strip().splitlines()[-1]})",)
    if stated := header_scale(extension.header):
        fields |= {"pixel_scale": stated[0], "scale_origin": f"header keyword {stated[1]}"}
    return fields


def _layout(extension: _Extension, settings: SearchSettings, like: Layout | None, has_wcs: bool) -> Layout:
    """A quality map is laid out `like` the image before it, if it has that image's shape."""
    shape = extension.hdu.shape
    if like and shape == (*like.stamps, *like.bands, *like.shape):
        return like
    if _are_chips(extension.header):
        return Layout(shape[:-2], (), shape[-2:])
    are_named = len(shape) > 2 and _cube_bands(extension.header, shape[-3], "")[0] != Band()
    return layout_of(shape, lambda: extension.hdu.section[...], settings, are_named=are_named, has_wcs=has_wcs)


def _exposures(
    extension: _Extension, role: Role, layout: Layout, placement: dict[str, Any], *, as_stack: bool
) -> list[Exposure]:
    header, count = extension.header, math.prod(layout.bands)
    kind = {
        "unusable_bits": extension.rule.bit_mask(header) if extension.rule else 0,
        "is_softened": bool(extension.product and extension.product.scaling == "asinh" and "BSOFTEN" in header),
        "bands_last": layout.bands_last,
    }
    layers = tuple(Layer(extension.path, extension.number, plane, role, **kind) for plane in np.ndindex(*layout.bands))  # type: ignore[arg-type]
    bands = tuple(_cube_bands(header, count, extension.context)) if count > 1 else (extension.band(),)
    exposure = Exposure(layers, bands, layout.shape, ((),) * count, stack=layout.stamps, **placement)
    exposure = replace(exposure, instrument=str(header.get("INSTRUME", "")), role_is_guess=not extension.stated_role())
    exposure, are_chips = with_product(exposure, extension.product), _are_chips(header)
    # One header cannot place many chips or stamps. It describes the first chip, and no stamp in particular.
    unplaced = exposure
    if exposure.footprint and (exposure.stamp_count > 1 or layout.bands_last):
        note = "no sky coordinates: the cube's one WCS does not describe this plane"
        unplaced = replace(exposure, footprint=None, notes=(note,))
    if are_chips and unplaced is not exposure:
        return [exposure.stamp(0), *replace(unplaced, pixel_scale=None).stamps()[1:]]
    return [unplaced] if as_stack else unplaced.stamps()


def _attach_extensions(hdus: fits.HDUList, found: dict[int, list[Exposure]]) -> None:
    """Give each quality extension to the image whose name and version it shares, or else to the one before it."""
    science = [number for number, exposures in found.items() if exposures[0].role == "science"]
    named = {(names.without_roles(hdus[n].name), hdus[n].ver): n for n in science}
    for number in [number for number in found if number not in science and science]:
        before = max((n for n in science if n < number), default=science[0])
        key = names.without_roles(hdus[number].name), hdus[number].ver
        owner = before if key == (names.without_roles(hdus[before].name), hdus[before].ver) else named.get(key, before)
        maps = found.pop(number)
        if len(maps) == len(found[owner]) and (maps[0].shape, maps[0].stack) == (
            found[owner][0].shape,
            found[owner][0].stack,
        ):
            found[owner] = list(map(with_quality, found[owner], maps, strict=True))


def describe_fits(path: Path, settings: SearchSettings) -> list[Exposure]:
    """The file's science exposures or, in a file of quality maps alone, those maps."""
    found: dict[int, list[Exposure]] = {}
    located: dict[str, tuple[Footprint, float]] = {}
    passed_over, products, layout = set(), load_products(settings.products), None
    with warnings.catch_warnings(record=True) as caught, fits.open(path) as hdus:
        warnings.simplefilter("always")
        extensions = {hdu.name for hdu in hdus}
        for number, hdu in enumerate(hdus):
            if not hdu.is_image or len(hdu.shape) < 2 or min(plane_shape(hdu.shape)) < MIN_SIDE_PX:
                passed_over.add("a table" if isinstance(hdu, (fits.BinTableHDU, fits.TableHDU)) else "")
                continue
            check_size(plane_shape(hdu.shape))
            header: Mapping[str, Any] = ChainMap(_Cards(hdu.header), _Cards(hdus[0].header))  # type: ignore[arg-type]
            product, rule = recognised(products, path.name, hdu.name, header, extensions)
            extension = _Extension(path, hdus, number, header, product, rule)
            role = extension.stated_role() or names.file_role(path, plane_shape(hdu.shape))
            if role == "psf" or (role == "other" and extension.stated_role()):
                passed_over.add(
                    "a PSF" if role == "psf" else f"an auxiliary map{f' of {product.name}' if product else ''}"
                )
                continue
            placement = _placement(extension, located)
            layout = _layout(extension, settings, layout if role in QUALITY_ROLES else None, "footprint" in placement)
            found[number] = _exposures(extension, role, layout, placement, as_stack=settings.stamps)
        _attach_extensions(hdus, found)
        # Reading the last value proves that the data are all there, without reading them all.
        try:
            if hdu.is_image and hdu.shape and min(hdu.shape):
                hdu.section[(-1,) * len(hdu.shape)]
        except TypeError, ValueError, EOFError, OSError, IndexError:
            raise InputError("the file is truncated: it ends before the data that its header announces") from None
    # astropy takes a compressed stream that breaks off for the end of the file.
    with path.open("rb") as file:
        if decompress := decompressor(file):
            decompress(file).seek(0, os.SEEK_END)
    if any("Error validating header" in str(warning.message) for warning in caught):
        raise InputError("the file is truncated or corrupt: an extension's header cannot be read")
    if not found and (kinds := passed_over - {""}):
        raise Skipped(f"it holds {' and '.join(sorted(kinds))}, not an image")
    if not found:
        raise InputError(f"the file holds no image of at least {MIN_SIDE_PX} × {MIN_SIDE_PX} px")
    return [exposure for exposures in found.values() for exposure in exposures]
