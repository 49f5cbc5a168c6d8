"""The deconvolutions that PSF-Net is measured against. Inputs are one band, in units of its sky noise."""

import numpy as np
from scipy import fft
from skimage.restoration import richardson_lucy, wiener

RL_SKY_SIGMAS = 8.0
KERNEL_RADIUS_PX = 7


def relative_kernel(clear: np.ndarray, blurred: np.ndarray) -> np.ndarray:
    """The kernel that turns the noise-free `clear` images (first axis) into `blurred`, by least squares."""
    a, b = fft.rfft2(clear.astype(float)), fft.rfft2(blurred.astype(float))
    power = (np.abs(a) ** 2).sum(axis=0)
    kernel = fft.irfft2((b * a.conj()).sum(axis=0) / (power + 1e-9 * power.max()), clear.shape[1:])
    kernel = np.roll(kernel, KERNEL_RADIUS_PX, (0, 1))[: 2 * KERNEL_RADIUS_PX + 1, : 2 * KERNEL_RADIUS_PX + 1]
    return kernel / kernel.sum()


def wiener_filter(kernel: np.ndarray, balance: float, noisy: np.ndarray) -> np.ndarray:
    return wiener(noisy, kernel, balance, clip=False)


def lucy(kernel: np.ndarray, iterations: float, noisy: np.ndarray) -> np.ndarray:
    """Richardson–Lucy needs positive counts, so a sky is put back under the image and removed afterwards."""
    positive = np.maximum(kernel, 0) / np.maximum(kernel, 0).sum()
    counts = np.pad(np.maximum(noisy + RL_SKY_SIGMAS, 0), 16, mode="reflect")
    return richardson_lucy(counts, positive, int(iterations), clip=False)[16:-16, 16:-16] - RL_SKY_SIGMAS


METHODS = {
    "Wiener": (wiener_filter, tuple(np.geomspace(1e-3, 100, 11))),
    "Richardson–Lucy": (lucy, (1, 2, 3, 4, 6, 9)),
}
