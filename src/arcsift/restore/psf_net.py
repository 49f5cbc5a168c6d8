"""Training PSF-Net, keeping it in a model folder, and restoring images with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from arcsift import models
from arcsift.errors import InputError
from arcsift.imaging.frame import Calibration, Frame, read_frame
from arcsift.imaging.pixels import Pixels
from arcsift.imaging.tiles import Box
from arcsift.restore.losses import psf_net_losses
from arcsift.restore.networks import REACH_PX, STRIDE, EncoderDecoder
from arcsift.settings import RestoreSettings, check
from arcsift.training import Losses, Run, device, fit, restore_weights, threads, weights_of

CROP_PX = 48
SOURCE_SHARE = 0.85


@dataclass
class Restorer:
    """The RESTORE network. The PSF network serves only in training."""

    network: torch.nn.Module
    settings: RestoreSettings
    bands: tuple[str, ...]
    training: dict[str, Any] = field(default_factory=dict)

    @threads(1)
    @torch.inference_mode()
    def __call__(self, bands: np.ndarray) -> np.ndarray:
        """Restore sky-subtracted bands in units of their noise."""
        if len(bands) != len(self.bands):
            raise InputError(f"PSF-Net needs {len(self.bands)} bands ({', '.join(self.bands)}), not {len(bands)}")
        height, width = bands.shape[1:]
        padded = np.pad(bands, ((0, 0), (0, -height % STRIDE), (0, -width % STRIDE)))
        return (
            self.network(torch.from_numpy(padded)[None].to(device()))[0, :, :height, :width].cpu().contiguous().numpy()
        )

    def restored(self, pixels: Pixels, calibration: Calibration) -> Pixels:
        """The restored image in its own unit, sky included. Boxes join without seams, however they are cut."""
        sky, noise = calibration.sky[:, None, None], calibration.noise[:, None, None]

        def read(box: Box) -> np.ndarray:
            wide = box.grow(REACH_PX)
            wide = wide._replace(x0=wide.x0 - wide.x0 % STRIDE, y0=wide.y0 - wide.y0 % STRIDE).clip(pixels.box)
            frame = read_frame(pixels, wide, calibration)
            values = np.where(frame.band_valid, self(frame.bands) * noise + sky, np.nan)
            return values[:, *box.within(wide)]

        return replace(pixels, read=read)

    def restore_frame(self, frame: Frame) -> Frame:
        """The frame as the detector gets it: restored, and still in units of the noise that it had."""
        return replace(
            frame, source=self.restored(frame.source, frame.calibration), bands=self(frame.bands) * frame.band_valid
        )


def train_restorer(
    scenes: Sequence[np.ndarray], settings: RestoreSettings, bands: tuple[str, ...], run: Run
) -> tuple[Restorer, list[dict[str, float]]]:
    """Each scene is (clear, blurred, noisy) × band × row × column, sky-subtracted and in units of the sky noise."""
    torch.manual_seed(run.seed)
    blur, restore = (EncoderDecoder(len(bands), settings.channels) for _ in range(2))
    sources = [np.argwhere(scene[1].mean(axis=0) > 0.5) for scene in scenes]

    def crop(rng: np.random.Generator) -> np.ndarray:
        number = int(rng.integers(len(scenes)))
        room = np.array(scenes[number].shape[2:]) - CROP_PX
        corner = rng.integers(room + 1)
        if len(sources[number]) and rng.random() < SOURCE_SHARE:
            corner = np.clip(rng.choice(sources[number]) - rng.integers(8, CROP_PX - 8, 2), 0, room)
        return scenes[number][..., corner[0] : corner[0] + CROP_PX, corner[1] : corner[1] + CROP_PX]

    def losses_of(rng: np.random.Generator) -> Losses:
        batch = torch.from_numpy(np.stack([crop(rng) for _ in range(settings.batch_size)], axis=1)).to(device())
        return psf_net_losses(blur, restore, *batch)

    curve = fit(torch.nn.ModuleList([blur, restore]).to(device()), losses_of, run)
    return Restorer(restore, settings, bands), curve


def save_restorer(restorer: Restorer, folder: Path) -> None:
    models.save_weights(folder, weights_of(restorer.network))
    description = {"bands": list(restorer.bands), "settings": restorer.settings.model_dump(mode="json")}
    models.save_description(folder, {"kind": "restore"} | description | {"training": restorer.training})


def load_restorer(folder: Path) -> Restorer:
    description = models.load_description(folder, "restore")
    settings = check(RestoreSettings, description["settings"], folder / models.DESCRIPTION)
    network = EncoderDecoder(len(description["bands"]), settings.channels)
    restore_weights(network, models.load_weights(folder), folder)
    return Restorer(network, settings, tuple(description["bands"]), description["training"])
