"""Point-spread functions from GalSim, and their transfer functions for the renderer."""

import math
from collections.abc import Sequence
from functools import lru_cache

import galsim
import numpy as np
from scipy import fft

from arcsift.instruments import Band, Instrument, Optics

KERNEL_RADIUS_PX = 16
PAINT_BLUR_CELLS = 0.7
FIELD_NODES = (-1.0, 0.0, 1.0)
CLEAR_BLUR = 0.5
IMAGE_CELLS = 3


def seeing_ratio(wavelength_angstrom: float) -> float:
    """A Moffat PSF's width over its stated one, which is that at 6200 Å. Seeing falls as λ^−0.2."""
    return (wavelength_angstrom / 6200) ** -0.2


def psf_profile(optics: Optics, wavelength_angstrom: float, u: float = 0, v: float = 0) -> galsim.GSObject:
    """The PSF in arcsec at (u, v) on the chip, each from −1 to 1.

    In space, defocus grows with the square of the field angle, and astigmatism and coma change across the chip, as
    they do off the axis of a wide-field telescope.
    """
    if optics.kind == "moffat":
        return galsim.Moffat(optics.beta, fwhm=optics.fwhm_arcsec * seeing_ratio(wavelength_angstrom))
    waves = optics.aberration_nm * 10 / wavelength_angstrom
    diffraction = galsim.OpticalPSF(
        lam=wavelength_angstrom / 10,
        diam=optics.diameter_m,
        obscuration=optics.obscuration,
        defocus=waves * (0.2 + 0.25 * (u * u + v * v)),
        astig1=waves * (0.2 + 0.45 * u * v),
        astig2=waves * (0.35 * (u * u - v * v) - 0.2),
        coma1=waves * (0.3 + 0.25 * v),
        coma2=waves * (0.3 * u - 0.1),
        trefoil1=waves * 0.25,
        spher=waves * 0.3,
        gsparams=galsim.GSParams(folding_threshold=1e-2),
        suppress_warning=True,
    )
    return galsim.Convolve(diffraction, galsim.Gaussian(fwhm=optics.fwhm_arcsec))


def blurred(optics: Optics, factor: float) -> Optics:
    return optics.model_copy(update={"fwhm_arcsec": optics.fwhm_arcsec * factor})


def clear_optics(optics: Optics) -> Optics:
    """The optics of the clear image: no aberrations, and half the jitter or seeing."""
    return blurred(optics, CLEAR_BLUR).model_copy(update={"aberration_nm": 0.0})


@lru_cache(maxsize=4096)
def _kernel(optics: Optics, wavelength: float, u: float, v: float, pixel_scale: float, cells: int) -> np.ndarray:
    side = 2 * KERNEL_RADIUS_PX * cells - 1
    seen = galsim.Convolve(psf_profile(optics, wavelength, u, v), galsim.Pixel(pixel_scale))
    # Not normalised: the percent or two of light beyond the kernel is scattered too thinly to draw, not in the core.
    kernel = seen.drawImage(nx=side, ny=side, scale=pixel_scale / cells, method="no_pixel").array
    return _with_faded_rim(kernel, cells)


def _with_faded_rim(kernel: np.ndarray, cells: int) -> np.ndarray:
    """A bright star would show the kernel's square edge, so its rim fades out, and that light is spread further in."""
    line = (np.arange(len(kernel)) - len(kernel) // 2) / (cells * KERNEL_RADIUS_PX)
    radius = np.hypot(line[:, None], line)
    fade = np.sin(np.pi / 2 * np.clip((1 - radius) / 0.4, 0, 1)) ** 2
    spread = fade * np.exp(-4 * radius**2)
    return kernel * fade + (kernel * (1 - fade)).sum() * spread / spread.sum()


class Psf:
    """A kernel per band, with the pixel's response, on a grid of `cells` per pixel that resolves it."""

    def __init__(self, kernels: Sequence[np.ndarray], cells: int) -> None:
        self.kernels, self.cells = np.array(kernels, np.float32), cells
        self.throughput = self.kernels.sum(axis=(1, 2))
        line = (np.arange(self.kernels.shape[1]) - self.kernels.shape[1] // 2) / self.cells
        self.sigma_px = float(np.sqrt(self.kernels.sum(axis=(0, 1)) @ line**2 / self.throughput.sum()))
        self._transfers: dict[tuple[int, int], np.ndarray] = {}

    @classmethod
    def from_optics(cls, optics: Optics, bands: Sequence[Band], pixel_scale: float, u: float = 0, v: float = 0) -> Psf:
        per_band = [(blurred(optics, band.blur), band.wavelength_angstrom) for band in bands]
        cells = int(np.clip(math.ceil(2.9 * pixel_scale / min(each.fwhm_arcsec for each, _ in per_band)), 1, 4))
        nodes = [(0.0, 0.0, 1.0)]
        if optics.aberration_nm:
            nodes = [(a, b, max(1 - abs(u - a), 0) * max(1 - abs(v - b), 0)) for a in FIELD_NODES for b in FIELD_NODES]
        kernels = [
            np.sum([share * _kernel(*band, a, b, pixel_scale, cells) for a, b, share in nodes if share], axis=0)
            for band in per_band
        ]
        return cls(kernels, cells)

    @classmethod
    def from_images(cls, images: np.ndarray) -> Psf:
        """From images of a star, one for each band, which already hold the pixel's response."""
        side = 2 * KERNEL_RADIUS_PX * IMAGE_CELLS - 1
        profiles = (galsim.InterpolatedImage(galsim.Image(np.ascontiguousarray(each), scale=1)) for each in images)
        drawn = (each.drawImage(nx=side, ny=side, scale=1 / IMAGE_CELLS, method="no_pixel") for each in profiles)
        return cls([_with_faded_rim(each.array, IMAGE_CELLS) for each in drawn], IMAGE_CELLS)

    @classmethod
    def of(cls, instrument: Instrument, u: float = 0, v: float = 0, *, clear: bool = False) -> Psf:
        optics = clear_optics(instrument.psf) if clear else instrument.psf
        return cls.from_optics(optics, instrument.bands, instrument.pixel_scale_arcsec, u, v)

    def transfer(self, shape: tuple[int, int]) -> np.ndarray:
        """The kernels' Fourier transform on a canvas of `shape` cells, divided by that of the painter's blur."""
        if shape not in self._transfers:
            ky, kx = fft.fftfreq(shape[0]), fft.rfftfreq(shape[1])
            radius = self.kernels.shape[1] // 2

            def factor(k: np.ndarray) -> np.ndarray:
                return np.exp(2 * (np.pi * PAINT_BLUR_CELLS * k) ** 2 + 2j * np.pi * k * radius).astype(np.complex64)

            rows = fft.rfft(self.kernels, shape[1], axis=2) * (factor(kx) * self.cells**2)
            self._transfers[shape] = fft.fft(rows, shape[0], axis=1) * factor(ky)[:, None]
        return self._transfers[shape]
