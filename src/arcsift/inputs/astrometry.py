"""World coordinates and pixel scales from FITS headers."""

import hashlib
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from astropy import units
from astropy.coordinates import BarycentricMeanEcliptic
from astropy.io import fits
from astropy.time import Time
from astropy.wcs import WCS
from astropy.wcs.utils import WCS_FRAME_MAPPINGS, proj_plane_pixel_area

from arcsift.inputs.image import Footprint

SCALE_KEYS = ("PIXSCALE", "PIXSCAL1", "PIXSCAL", "PIXELSCL", "PIX_SCAL", "SECPIX", "SECPIX1", "SCALE")
WCS_CARD = re.compile(
    r"C(R|D|TYPE|UNIT|PDIS|NPIX)|P[CVS]\d|[AB]P?_|D[PQ]\d|D2IM|WAT|AMD|PLT|PPO|L..POLE|RADE|EQUINOX|EPOCH"
)


def sky_wcs(hdus: fits.HDUList, number: int) -> WCS:
    """The celestial WCS of an extension, with its distortions. Raises whatever astropy does if there is none."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wcs = WCS(hdus[number].header, hdus, naxis=2)
    if not wcs.is_celestial:
        raise ValueError("the axes are not celestial")
    # Drizzling leaves the SIP cards of the exposures in the header, but not the -SIP that says to apply them.
    if not wcs.wcs.ctype[0].endswith("-SIP"):
        wcs.sip = None
    return wcs


def _ecliptic_frame(wcs: WCS) -> BarycentricMeanEcliptic | None:
    """astropy would take ecliptic longitude and latitude for right ascension and declination."""
    if wcs.wcs.lngtyp != "ELON":
        return None
    return BarycentricMeanEcliptic(equinox=Time(np.nan_to_num(wcs.wcs.equinox, nan=2000), format="jyear"))


WCS_FRAME_MAPPINGS.insert(0, [_ecliptic_frame])


def unit_vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Rows of (x, y, z) for these positions in degrees."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def icrs_vectors(wcs: WCS, x: Any, y: Any) -> np.ndarray:
    return wcs.pixel_to_world(x, y).icrs.cartesian.xyz.value.T


class Compass(NamedTuple):
    """A pixel's ICRS position, and the directions of north and east there, in degrees from the x towards the y axis."""

    ra: float
    dec: float
    north: float
    east: float

    def position_angle(self, angle: float) -> float:
        """East of north, from 0° to 180°, of a line at this angle from the x axis."""
        return math.copysign(1, math.sin(math.radians(self.east - self.north))) * (angle - self.north) % 180


def compasses(wcs: WCS, x: Any, y: Any) -> list[Compass]:
    here, right, up = wcs.pixel_to_world(np.add(x, [[0], [1], [0]]), np.add(y, [[0], [0], [1]])).icrs
    (east_x, north_x), (east_y, north_y) = (
        units.Quantity(here.spherical_offsets_to(each)).value for each in (right, up)
    )
    handedness = np.sign(east_x * north_y - east_y * north_x)
    north, east = np.degrees(np.arctan2(handedness * [east_x, -north_x], handedness * [-east_y, north_y]))
    return list(map(Compass._make, np.column_stack([here.ra.deg, here.dec.deg, north, east]).tolist()))


def grid_key(hdu: fits.ImageHDU) -> str:
    """A digest of an extension's shape and WCS cards. A WCS is slow to build, and bands usually share one."""
    cards = [card.image for card in hdu.header.cards if WCS_CARD.match(card.keyword)]
    return hashlib.sha256(repr((hdu.shape[-2:], cards)).encode()).hexdigest()[:16]


def locate(hdus: fits.HDUList, number: int) -> tuple[Footprint, float]:
    """An extension's place on the sky, and its pixel scale in arcsec."""
    header = hdus[number].header
    if not any(key in header for key in ("CD1_1", "CD1_2", "CDELT1", "PC1_1", "AMDX1")):
        raise ValueError("it gives no pixel size")
    wcs = sky_wcs(hdus, number)
    height, width = hdus[number].shape[-2:]
    centre = icrs_vectors(wcs, (width - 1) / 2, (height - 1) / 2)
    scale = 3600 * float(np.sqrt(proj_plane_pixel_area(wcs)))
    if not (np.isfinite(centre).all() and scale > 0):
        raise ValueError("it does not reach the image's centre")
    return Footprint(tuple(centre.tolist()), scale * float(np.hypot(width, height)) / 2, grid_key(hdus[number])), scale


def header_scale(header: Mapping[str, Any]) -> tuple[float, str] | None:
    """A pixel scale in arcsec, and the keyword that gave it, where the WCS as a whole is of no use."""

    def number(key: str) -> float:
        try:
            return float(header.get(key, 0))
        except TypeError, ValueError:
            return 0.0

    if str(header.get("CTYPE1", "")).startswith(("RA", "DEC", "GLON", "ELON")):
        area = abs(number("CD1_1") * number("CD2_2") - number("CD1_2") * number("CD2_1"))
        if 0 < (scale := 3600 * (area**0.5 or abs(number("CDELT1")))) < 3600:
            return scale, "CD" if area else "CDELT1"
    return next(((number(key), key) for key in SCALE_KEYS if 0 < number(key) < np.inf), None)
