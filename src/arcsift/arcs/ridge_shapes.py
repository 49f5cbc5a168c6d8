"""Measuring a traced ridge: its own pixels, its profile, and its colour."""

import numpy as np
from numba import njit

STRIP_PX = 7
SHAPE_FEATURES = (
    "log_length", "log_width", "log_strength", "log_significance", "continuity", "peakedness", "end_brightness",
    "lopsidedness", "side_asymmetry", "log_side_light", "side_structure", "log_under_light", "bend", "log_sagitta",
    "wiggle", "s_shape", "width_change", "end_width", "log_beyond_ends", "near_mask", "along_axis",
    "blueness", "blueness_change", "blueness_over_sides",
)  # fmt: skip


@njit(cache=True, fastmath=True, inline="always")
def _at(plane: np.ndarray, point: complex) -> float:
    x, y = min(max(point.real, 0.0), plane.shape[1] - 1.001), min(max(point.imag, 0.0), plane.shape[0] - 1.001)
    column, row = int(x), int(y)
    u, v = x - column, y - row
    low = (1 - u) * plane[row, column] + u * plane[row, column + 1]
    return (1 - v) * low + v * ((1 - u) * plane[row + 1, column] + u * plane[row + 1, column + 1])


@njit(cache=True, fastmath=True)
def _running_mean(values: np.ndarray, half: int) -> np.ndarray:
    result = values.copy()
    for n in range(len(values)):
        reach = min(half, n, len(values) - 1 - n)
        result[n] = values[n - reach : n + reach + 1].mean()
    return result


@njit(cache=True, fastmath=True)
def _tangents(path: np.ndarray) -> np.ndarray:
    steps = np.array([path[min(n + 3, len(path) - 1)] - path[max(n - 3, 0)] for n in range(len(path))])
    return steps / (np.abs(steps) + 1e-9)


@njit(cache=True, fastmath=True)
def centre_path(path: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """The path moved onto the crest and smoothed."""
    tangents, centred = _tangents(path), path.copy()
    for n, point in enumerate(path):
        normal = 1j * tangents[n]
        left, middle, right = _at(smooth, point - normal), _at(smooth, point), _at(smooth, point + normal)
        centred[n] += normal * min(max(0.5 * (right - left) / max(2 * middle - left - right, 0.1), -1.0), 1.0)
    return _running_mean(centred, 2)


@njit(cache=True, fastmath=True)
def _strip(plane: np.ndarray, path: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """The plane straightened along the path: (position along it, offset across it)."""
    strip = np.empty((len(path), 2 * STRIP_PX + 1))
    for n, point in enumerate(path):
        for offset in range(-STRIP_PX, STRIP_PX + 1):
            strip[n, offset + STRIP_PX] = _at(plane, point + 1j * offset * tangents[n])
    return strip


@njit(cache=True, fastmath=True)
def _fwhm(strip: np.ndarray) -> float:
    profile = strip.sum(axis=0)
    width = 0.0
    for side in (profile[STRIP_PX:], profile[STRIP_PX::-1].copy()):
        half, n = (side[0] + side.min()) / 2, 1
        while n < STRIP_PX and side[n] > half:
            n += 1
        width += n - min(max((half - side[n]) / max(side[n - 1] - side[n], 1e-6), 0.0), 1.0)
    return max(width, 1.0)


@njit(cache=True, fastmath=True)
def _bending(path: np.ndarray, tangents: np.ndarray) -> tuple[float, float, float]:
    """The signed turn from end to end, the rms offset from a circle in pixels, and the size of an S-bend."""
    count = len(path)
    angle = np.append(0.0, np.cumsum(np.angle(tangents[1:] * np.conj(tangents[:-1]))))
    u = np.linspace(-0.5, 0.5, count)
    square = u * u - (u * u).mean()
    turn = (angle * u).sum() / (u * u).sum()
    drift = np.cumsum(angle - angle.mean() - turn * u)
    return turn, drift.std(), abs((angle * square).sum() / (square * square).sum())


@njit(cache=True, fastmath=True)
def circular_part(path: np.ndarray) -> np.ndarray:
    """The longest stretch that keeps close to one circle. A ridge often runs on, round a kink, into a neighbour."""
    tangents = _tangents(path)
    stride = max(2, len(path) // 16)
    for count in range(len(path), 9, -stride):
        best, start = 1e9, 0
        for first in range(0, len(path) - count + 1, stride):
            _, wiggle, s_shape = _bending(path[first : first + count], tangents[first : first + count])
            roughness = wiggle + 0.03 * s_shape
            if roughness < best:
                best, start = roughness, first
        if best < 0.2 + 0.005 * count:
            return path[start : start + count]
    return path[:0]


@njit(cache=True, fastmath=True)
def _blueness(blue: float, red: float) -> float:
    return min(max((blue - red) / (abs(blue) + abs(red) + 1e-3), -1.0), 1.0)


@njit(cache=True, fastmath=True)
def shape_of(
    path: np.ndarray, light: np.ndarray, residual: np.ndarray, clear: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, float, float, float]:
    """The values of SHAPE_FEATURES, then the ridge's FWHM, its mean height, and its signed turn."""
    count, middle, tangents = len(path), STRIP_PX, _tangents(path)
    strip, total = _strip(residual, path, tangents), _strip(light, path, tangents)
    width = _fwhm(strip)
    crest = _running_mean(strip[:, middle - 1 : middle + 2].sum(axis=1) / 3, 2)
    height = max(crest.mean(), 0.1)
    side = min(int(width + 2), STRIP_PX)
    left, right = total[:, middle - side], total[:, middle + side]
    third = count // 3
    pieces = (slice(0, third), slice(third, count - third), slice(count - third, count))
    heights = np.array([crest[piece].mean() for piece in pieces]) / height
    widths = np.array([_fwhm(strip[piece]) for piece in pieces]) / width
    turn, wiggle, s_shape = _bending(path, tangents)
    beyond = 0.0
    for end, heading in ((path[0], -tangents[0]), (path[-1], tangents[-1])):
        beyond = max(beyond, max([_at(light, end + distance * heading) for distance in (2, 5, 9, 14)]))
    colour = np.zeros(3)
    if len(sums) == 2:
        blue, red = _strip(sums[0], path, tangents), _strip(sums[1], path, tangents)
        blue_sides, red_sides = (
            (blue[:, middle - side] + blue[:, middle + side]) / 2,
            (red[:, middle - side] + red[:, middle + side]) / 2,
        )
        blue_crest = blue[:, middle - 1 : middle + 2].sum(axis=1) / 3 - blue_sides
        red_crest = red[:, middle - 1 : middle + 2].sum(axis=1) / 3 - red_sides
        colours = np.array([_blueness(blue_crest[piece].mean(), red_crest[piece].mean()) for piece in pieces])
        own = _blueness(blue_crest.mean(), red_crest.mean())
        under = abs(blue_sides.mean()) + abs(red_sides.mean())
        colour[:] = own, colours.std(), (own - _blueness(blue_sides.mean(), red_sides.mean())) * under / (under + 1)
    features = np.array(
        [
            np.log(count),
            np.log(width),
            np.log(height),
            np.log(height * np.sqrt(count * width)),
            min(max(np.sort(crest)[count // 5] / height, -0.5), 1.5),
            np.log(max(crest.max() / height, 1.0)),
            min(max(heights[1] - (heights[0] + heights[2]) / 2, -2.0), 3.0),
            min(abs(heights[0] - heights[2]), 3.0),
            np.log1p(abs(left.mean() - right.mean()) / height),
            np.arcsinh(4 * min(left.mean(), right.mean()) / height),
            np.log(0.05 + (_running_mean(strip[:, 0], 2).std() + _running_mean(strip[:, -1], 2).std()) / height),
            np.arcsinh((total[:, middle] - strip[:, middle]).mean()),
            np.sqrt(abs(turn)),
            np.log(0.05 + abs(turn) * count / 8 / width),
            np.log(0.03 + wiggle / np.sqrt(count / 10)),
            np.log(0.2 + s_shape),
            widths.std(),
            widths[1] - (widths[0] + widths[2]) / 2,
            np.arcsinh(beyond / height),
            1 - _strip(clear, path, tangents).mean(),
            max((tangents**4).mean().real, 0.0) ** 12,
            colour[0],
            colour[1],
            colour[2],
        ]
    )
    return features, width, height, turn


@njit(cache=True, fastmath=True)
def ridge_pixels(
    path: np.ndarray, width: float, smooth: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """x, y, light and position along the path, of the pixels within the ridge's half maximum: its postage stamp."""
    half = max(width / 2, 1.0)
    x0, y0 = max(int(path.real.min() - half), 0), max(int(path.imag.min() - half), 0)
    x1, y1 = (
        min(int(path.real.max() + half) + 2, smooth.shape[1]),
        min(int(path.imag.max() + half) + 2, smooth.shape[0]),
    )
    nearest, along = np.full((y1 - y0, x1 - x0), half**2 + 0.25), np.full((y1 - y0, x1 - x0), -1.0)
    for n, point in enumerate(path):
        for row in range(max(int(point.imag - half), y0), min(int(point.imag + half) + 2, y1)):
            for column in range(max(int(point.real - half), x0), min(int(point.real + half) + 2, x1)):
                distance = (column - point.real) ** 2 + (row - point.imag) ** 2
                if distance < nearest[row - y0, column - x0]:
                    nearest[row - y0, column - x0], along[row - y0, column - x0] = distance, n
    count = 0
    x, y, light, position = np.empty(along.size), np.empty(along.size), np.empty(along.size), np.empty(along.size)
    for row in range(y0, y1):
        for column in range(x0, x1):
            if along[row - y0, column - x0] >= 0:
                x[count], y[count], light[count] = column, row, max(smooth[row, column], 1e-3)
                position[count] = along[row - y0, column - x0]
                count += 1
    return x[:count], y[:count], light[:count], position[:count]
