"""The small pictures of the gallery, and the outlines drawn over them."""

import base64
from typing import Any

import cv2
import numpy as np

from arcsift.imaging.findings import Arc, Candidate
from arcsift.imaging.frame import Frame
from arcsift.imaging.noise import pixel_noise
from arcsift.imaging.resampling import Square, cut_sums
from arcsift.imaging.stretch import noise_asinh
from arcsift.imaging.subtraction import galaxy_model

SIDE_PX = 80
MIN_HALF_WIDTH_PX = 16


def _shown(planes: np.ndarray, top: float) -> np.ndarray:
    """One plane in grey, or a blue and a red one in colour, as (row, column, BGR) from 0 to 1."""
    colours = np.stack([planes[0], planes.mean(axis=0), planes[-1]], axis=-1)
    level = np.maximum(np.abs(colours.mean(axis=-1, keepdims=True)), 1e-3)
    return ((colours / level * noise_asinh(level) + 0.6) / (float(noise_asinh(np.array(max(top, 8)))) + 0.6)).clip(0, 1)


def _jpeg(planes: np.ndarray, top: float) -> str:
    """The page adds the user's stretch to this asinh."""
    encoded = cv2.imencode(".jpg", (255 * _shown(planes, top)).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return base64.b64encode(encoded).decode()


def _balanced(frame: Frame, square: Square) -> tuple[np.ndarray, np.ndarray]:
    """The band sums in units of their noise, scaled so that the frame's typical source is white."""
    sums, valid = cut_sums(frame, square)
    weights = frame.calibration.weights
    sums /= np.square(weights).sum(axis=1)[:, None, None]
    return sums / max(pixel_noise(np.where(valid, sums.mean(axis=0), np.nan)), 0.2 / max(square.step, 1)), valid


def colour_picture(frame: Frame, square: Square) -> np.ndarray:
    """As (row, column, RGB) from 0 to 1."""
    sums = _balanced(frame, square)[0]
    return _shown(sums, np.percentile(sums, 99.8))[..., ::-1]


def _pictures(frame: Frame, square: Square, *, subtract_centre: bool) -> dict[str, Any]:
    sums, valid = _balanced(frame, square)
    if subtract_centre:
        models = [galaxy_model(plane, valid) for plane in sums]
    else:
        models = [cv2.resize(cv2.medianBlur(cv2.resize(plane, (20, 20)), 5), plane.shape) for plane in sums]
    residual = (sums - np.array(models)) * valid
    return {
        "colour": _jpeg(sums, np.percentile(sums, 99.8)),
        "subtracted": _jpeg(residual, np.percentile(residual, 99.5)),
        # FITS rows count upwards and a picture's downwards.
        "flip": not frame.source.picture_step,
        "width": round(square.step * SIDE_PX * frame.source.pixel_scale, 1),
    }


def _path(points: np.ndarray) -> str:
    return "M" + "L".join(f"{x + 0.5:.1f} {y + 0.5:.1f}" for x, y in points)


def _square(x: float, y: float, half_width: float) -> Square:
    return Square(x, y, 2 * max(half_width, MIN_HALF_WIDTH_PX) / SIDE_PX, SIDE_PX)


def candidate_card(frame: Frame, candidate: Candidate) -> dict[str, Any]:
    square = _square(candidate.x, candidate.y, 1.8 * candidate.half_size)
    mask = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    half = candidate.mask_step / square.step / 2
    for u, v in np.column_stack(square.from_image(*candidate.mask_points.T)):
        cv2.rectangle(mask, (round(u - half), round(v - half)), (round(u + half), round(v + half)), 1, -1)
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = "".join(_path(cv2.approxPolyDP(contour, 0.8, True)[:, 0]) + "Z" for contour in contours)
    return _pictures(frame, square, subtract_centre=True) | {"outline": outline}


def arc_card(frame: Frame, arc: Arc) -> dict[str, Any]:
    square = _square(arc.x, arc.y, 1.4 * float(np.abs(arc.ridge - (arc.x, arc.y)).max()))
    u, v = square.from_image(*arc.centre)
    circle = [round(value, 1) for value in (u + 0.5, v + 0.5, arc.radius / square.step)]
    outline = _path(np.column_stack(square.from_image(*arc.ridge.T)))
    return _pictures(frame, square, subtract_centre=False) | {"outline": outline, "circle": circle}
