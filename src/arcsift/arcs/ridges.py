"""Following thin ridges of light, through gaps between knots and past the galaxies that they blend with."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from arcsift.imaging.noise import pixel_noise, robust_sigma
from arcsift.imaging.resampling import binned

RIDGE_SIGMA_PX = 1.4
SEED_SIGMAS = 2.6
LINE_SIGMAS = 2.3
KEEP_SIGMAS = 1.7
MIN_LENGTH_PX = 10
MAX_STEPS = 700
GAP_PX = 7
LOOK_AHEAD_PX = 7


@dataclass
class RidgeMaps:
    """Planes on one grid, in units of the pixel noise."""

    light: np.ndarray
    residual: np.ndarray
    """The light without the smooth light of galaxies and of the cluster."""
    smooth: np.ndarray
    """The residual, smoothed, with bright parts compressed."""
    hessian: np.ndarray
    """Of `smooth` as (row, column, xx xy yy), negated and in units of its own noise."""


def smooth_light(light: np.ndarray) -> np.ndarray:
    """A 15 px median: it follows the slopes of galaxies, and ignores anything as thin as an arc."""
    coarse = cv2.GaussianBlur(cv2.medianBlur(binned(light, 3), 5), (3, 3), 0.7)
    return cv2.resize(coarse, None, fx=3, fy=3, interpolation=cv2.INTER_LINEAR)[: len(light), : light.shape[1]]


@njit(cache=True, fastmath=True)
def _compress(residual: np.ndarray, galaxies: np.ndarray) -> np.ndarray:
    """Divide by the shot noise and subtraction error under galaxies, and take the root of what is over a few σ."""
    result = np.empty_like(residual)
    for row in range(residual.shape[0]):
        for column in range(residual.shape[1]):
            under = max(galaxies[row, column], np.float32(0))
            value = residual[row, column] / np.sqrt(
                np.float32(1) + under * (np.float32(0.02) + np.float32(0.002) * under)
            )
            result[row, column] = value / np.sqrt(np.sqrt(np.float32(1) + np.float32(0.04) * value * value))
    return result


def ridge_maps(light: np.ndarray, valid: np.ndarray) -> RidgeMaps:
    sample = np.s_[:: max(1, len(light) // 150)]
    noise = pixel_noise(np.where(valid[sample], light[sample], np.float32("nan")))
    light = light / np.float32(max(noise, 0.15))
    galaxies = smooth_light(light)
    residual = (light - galaxies) * valid
    smooth = cv2.GaussianBlur(_compress(residual, galaxies), (11, 11), RIDGE_SIGMA_PX)
    xx = cv2.Sobel(smooth, -1, 2, 0, ksize=1)
    # In a crowded field this includes the faint sources, which are as much a hindrance as the noise.
    scale = -1 / max(robust_sigma(xx[sample][:, sample][valid[sample][:, sample]]), 0.05)
    parts = (
        xx * scale,
        cv2.Sobel(smooth, -1, 1, 1, ksize=3, scale=scale / 4),
        cv2.Sobel(smooth, -1, 0, 2, ksize=1, scale=scale),
    )
    return RidgeMaps(light, residual, smooth, cv2.merge(parts))


@njit(cache=True, fastmath=True, inline="always")
def _response(hessian: np.ndarray, at: complex, heading: complex) -> float:
    """How sharply the light falls to both sides of a line. A ridge that is itself a slope or a blob scores less."""
    row, column = int(at.imag + 0.5), int(at.real + 0.5)
    if not (0 <= at.imag < hessian.shape[0] - 1 and 0 <= at.real < hessian.shape[1] - 1):
        return -1.0
    xx, xy, yy = hessian[row, column, 0], hessian[row, column, 1], hessian[row, column, 2]
    across = xx * heading.imag**2 - 2 * xy * heading.real * heading.imag + yy * heading.real**2
    return across - 0.3 * abs(xx + yy - across)


@njit(cache=True, fastmath=True)
def _ahead(hessian: np.ndarray, at: complex, heading: complex, first: int, last: int, cap: float) -> float:
    total = 0.0
    for distance in range(first, last + 1):
        total += min(_response(hessian, at + distance * heading, heading), cap)
    return total / (last - first + 1)


@njit(cache=True, fastmath=True)
def _walk(
    hessian: np.ndarray, claimed: np.ndarray, at: complex, heading: complex, level: float, mark: int
) -> list[complex]:
    """Walk one way from a seed, and return the path up to where the evidence for a ridge was greatest."""
    path = [at for _ in range(0)]
    evidence = best = curvature = 0.0
    kept = 0
    keep = max(KEEP_SIGMAS, 0.13 * level)
    for step in range(MAX_STEPS):
        top, best_turn, best_shift = -1e9, 0.0, 0.0
        for turn in (0.0, -0.07, 0.07, -0.16, 0.16):
            trial = heading * complex(np.cos(curvature + turn), np.sin(curvature + turn))
            for shift in (0.0, -0.3, 0.3):
                value = _ahead(hessian, at + 1j * shift * trial, trial, 1, LOOK_AHEAD_PX, 1.5 * level)
                value -= (keep + 0.15 * level) * (1.6 * abs(turn) + 0.12 * abs(shift))
                if value > top:
                    top, best_turn, best_shift = value, turn, shift
        heading *= complex(np.cos(curvature + best_turn), np.sin(curvature + best_turn))
        curvature = min(max(0.97 * curvature + 0.12 * best_turn, -0.2), 0.2)
        at += heading * complex(1.0, best_shift)
        if not (0 <= at.imag < claimed.shape[0] - 1 and 0 <= at.real < claimed.shape[1] - 1):
            break
        owner = claimed[int(at.imag + 0.5), int(at.real + 0.5)]
        if (owner and (owner != mark or step > 8)) or (step > 20 and abs(at - path[0]) < 2):
            break
        path.append(at)
        evidence += min(max(_response(hessian, at, heading), -keep), 3 * keep) - keep
        if evidence > best:
            best, kept = evidence, len(path)
        elif evidence < best - GAP_PX * keep:
            break
    return path[:kept]


@njit(cache=True)
def _claim(claimed: np.ndarray, path: list[complex], mark: int, radius: int) -> None:
    for at in path:
        row, column = int(at.imag + 0.5), int(at.real + 0.5)
        claimed[max(row - radius, 0) : row + radius + 1, max(column - radius, 0) : column + radius + 1] = mark


@njit(cache=True, fastmath=True)
def _seeds(hessian: np.ndarray, smooth: np.ndarray) -> list[tuple[float, float, complex, complex]]:
    """Crests that go on both ways, as (−rank, strength, position, heading). Long ridges outrank bright blobs."""
    seeds = []
    for row in range(2, smooth.shape[0] - 2):
        for column in range(2 + row % 2, smooth.shape[1] - 2, 2):
            xx, xy, yy = hessian[row, column, 0], hessian[row, column, 1], hessian[row, column, 2]
            if smooth[row, column] <= 0 or (xx + yy) / 2 + np.sqrt((xx - yy) ** 2 / 4 + xy * xy) < SEED_SIGMAS:
                continue
            at, angle = complex(column, row), 0.5 * np.arctan2(2 * xy, xx - yy)
            dx, dy = round(1.3 * np.cos(angle)), round(1.3 * np.sin(angle))
            if max(smooth[row + dy, column + dx], smooth[row - dy, column - dx]) > 1.05 * smooth[row, column]:
                continue
            top, top_heading = -1e9, 1j
            for turn in (0.0, -0.25, 0.25):
                heading = 1j * complex(np.cos(angle + turn), np.sin(angle + turn))
                sides = _ahead(hessian, at, heading, 2, 6, 1e9), _ahead(hessian, at, heading, -6, -2, 1e9)
                value = 0.7 * min(sides) + 0.3 * min(max(sides), 3 * abs(min(sides)))
                if value > top:
                    top, top_heading = value, heading
            if top > LINE_SIGMAS:
                seeds.append((-top, max(top, _response(hessian, at, top_heading)), at, top_heading))
    return seeds


@njit(cache=True)
def _trace(hessian: np.ndarray, smooth: np.ndarray) -> list[np.ndarray]:
    seeds = _seeds(hessian, smooth)
    claimed = np.zeros(smooth.shape, np.int32)
    tried = np.zeros(smooth.shape, np.int32)
    paths = []
    for mark, index in enumerate(np.argsort(np.array([seed[0] for seed in seeds]), kind="mergesort"), 1):
        _, level, at, heading = seeds[index]
        if tried[int(at.imag), int(at.real)]:
            continue
        forward = _walk(hessian, claimed, at, heading, level, mark)
        # Claiming the first half stops the second at its end, which closes a ring once and no more.
        _claim(claimed, forward, mark, 1)
        path = _walk(hessian, claimed, at, -heading, level, mark)[::-1] + [at] + forward
        is_long = len(path) >= MIN_LENGTH_PX
        _claim(claimed, path, mark if is_long else 0, 1)
        _claim(tried, path, mark, 3 if is_long else 1)
        if is_long:
            paths.append(np.array(path))
    return paths


def trace_ridges(maps: RidgeMaps) -> list[np.ndarray]:
    """Paths as complex positions about a pixel apart, strongest first. A pixel belongs to one path at most."""
    return _trace(maps.hessian, maps.smooth)
