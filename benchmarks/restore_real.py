"""What PSF-Net gains and invents on real HSC images, judged by HST's view of the same sky.

Usage: restore_real.py FOLDER OUT. FOLDER holds pairs such as cosmos_Cut_HSC1.fits (a grizy cube) and
cosmos_Cut_HST1.fits (F814W), as in scarlet's tutorials. OUT gets the workflow's files, and comparison.png.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from scipy import ndimage, optimize, signal

from arcsift.imaging.noise import pixel_noise
from arcsift.imaging.stretch import noise_asinh
from arcsift.lens_fit.cutout import moffat_psf
from arcsift.report import figures
from arcsift.restore.classical import METHODS, relative_kernel

INSTRUMENT = Path(__file__).parent / "instruments/hsc.yaml"
I_BAND, HSC_ARCSEC, HST_ARCSEC, HST_FWHM_ARCSEC = 2, 0.168, 0.03, 0.1
# PSF-Net learns to halve the seeing of its instrument.
TARGET_FWHM_ARCSEC = 0.29
# HST's cutouts are smaller than HSC's.
INNER = np.s_[6:-6, 6:-6]
# In units of HSC's noise. HST's images are shallower, and have noise peaks below this.
PEAK_SIGMAS = 15


def hst_seen_with(hst_path: Path, hsc_wcs: WCS, fwhm_arcsec: float, dx: float, dy: float) -> np.ndarray:
    """HST's image on HSC's pixels, shifted by (dx, dy) of them, with this seeing."""
    hst, header = fits.getdata(hst_path, header=True)
    blurred = signal.fftconvolve(hst, moffat_psf(np.sqrt(fwhm_arcsec**2 - HST_FWHM_ARCSEC**2) / HST_ARCSEC), "same")
    rows, columns = np.indices(hsc_wcs.array_shape)
    x, y = WCS(header).celestial.world_to_pixel(hsc_wcs.pixel_to_world(columns + dx, rows + dy))
    return ndimage.map_coordinates(ndimage.uniform_filter(blurred, 5), (y, x), order=1, mode="nearest")


def matched(seen_with: partial, observed: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """HSC's seeing, and HST's image with that seeing and with the target's, each in HSC's flux unit and place."""

    def scaled(values: np.ndarray, fwhm_arcsec: float) -> np.ndarray:
        line = np.polyfit(seen_with(*values)[INNER].ravel(), observed[INNER].ravel(), 1)
        return np.polyval(line, seen_with(fwhm_arcsec, *values[1:]))

    def misfit(values: np.ndarray) -> np.ndarray:
        return (scaled(values, values[0]) - observed)[INNER].ravel()

    best = optimize.least_squares(misfit, [0.7, 0.1, 0.1], diff_step=0.02).x
    return best[0], scaled(best, best[0]), scaled(best, TARGET_FWHM_ARCSEC)


def peaks_of(image: np.ndarray) -> np.ndarray:
    return np.argwhere(((image == ndimage.maximum_filter(image, 3)) & (image > PEAK_SIGMAS))[INNER])


def unmatched(peaks: np.ndarray, others: np.ndarray) -> int:
    return int((np.linalg.norm(peaks[:, None] - others, axis=-1).min(axis=1) > 2).sum())


def compare(hsc_path: Path, restored_path: Path) -> dict[str, np.ndarray]:
    cube, header = fits.getdata(hsc_path, header=True)
    noise, hst_path = pixel_noise(cube[I_BAND]), hsc_path.with_name(hsc_path.name.replace("HSC", "HST"))
    observed = cube[I_BAND].astype(float) / noise
    seeing, blurred, truth = matched(partial(hst_seen_with, hst_path, WCS(header).celestial), observed)

    def error(image: np.ndarray) -> float:
        return float(np.sqrt(np.mean((image - truth)[INNER] ** 2)))

    images = {"HSC": observed, "PSF-Net": fits.getdata(restored_path, 1 + I_BAND) / noise}
    kernel = relative_kernel(truth[None], blurred[None])
    for name, (method, choices) in METHODS.items():
        # These get the true kernel, and the setting that is best on this very image.
        images[name] = min((method(kernel, choice, observed) for choice in choices), key=error)
    print(f"{hsc_path.name}: seeing {seeing:.2f}″; HST has {len(peaks_of(truth))} peaks over {PEAK_SIGMAS} σ")
    for name, image in images.items():
        own, true = peaks_of(image), peaks_of(truth)
        print(
            f"  {name}: {20 * np.log10(error(observed) / error(image)):+.1f} dB,",
            f"flux × {image[INNER].sum() / observed[INNER].sum():.3f},",
            f"brightest pixel {image[INNER].max() / truth[INNER].max():.2f} of HST's,",
            f"{unmatched(true, own)} peaks missed and {unmatched(own, true)} invented",
        )
    return images | {"HST, blurred": truth}


if __name__ == "__main__":
    folder, out = map(Path, sys.argv[1:])
    (out / "images").mkdir(parents=True, exist_ok=True)
    paths = sorted(folder.glob("*HSC*.fits"))
    for path in paths:
        shutil.copyfile(path, out / "images" / path.name)
    mock = f"mock={{instrument: {INSTRUMENT}, recipe: realistic}}"
    config = f"out={out}", f"images={out / 'images'}", mock, "search={cube_bands: true}"
    subprocess.run(
        ["arcsift", "workflow", "--cores", "1", "--quiet", "all", "--config", *config, "--", "restore"], check=True
    )
    pictures = {}
    for number, path in enumerate(paths, 1):
        (restored,) = (out / "restored").glob(f"*_{path.stem}.fits")
        pictures |= {
            f"{number}: {name}": 0.15 + noise_asinh(each) / 7 for name, each in compare(path, restored).items()
        }
    figures.save(figures.picture_grid(pictures, 5), out / "comparison")
