"""Training the loupe on noise-free centres, with new noise at every step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from arcsift.detect.centres import CENTRE_PX, Centre
from arcsift.detect.focus import FIRST_ERROR, fit_with_focus
from arcsift.detect.loupe import Loupe
from arcsift.training import Curve, Run, device

BATCH_SIZE = 512
PRIOR = 0.1
# Each draw is a little brighter or fainter, in all bands and in each, or the galaxies would be learnt by heart.
FLUX_SCATTER = 0.08
COLOUR_SCATTER = 0.015
# Blends are rare in the scenes, and common among the false candidates.
NEIGHBOUR_SHARE = 0.1
NEIGHBOUR_PX = (4, 13)


class Noise(NamedTuple):
    sky: np.ndarray
    """(band, row, column): empty sky, in units of its noise."""
    shot: np.ndarray
    """For each band, the variance that one unit of light adds."""


def noisy(light: torch.Tensor, sky: torch.Tensor, shot: torch.Tensor) -> torch.Tensor:
    """Centres with this sky noise, scaled up for their own shot noise. Pixels without data stay 0."""
    return torch.addcmul(light, sky, light.clamp(min=0).mul_(shot[:, None, None]).add_(1).sqrt_().mul_(light != 0))


def _strip(sky: np.ndarray) -> torch.Tensor:
    """The sky cut into columns as wide as a centre, and these joined end to end."""
    columns = torch.from_numpy(sky[..., : sky.shape[-1] // CENTRE_PX * CENTRE_PX]).split(CENTRE_PX, dim=2)
    return torch.cat(columns, dim=1).to(device())


def _set_aside(rng: np.random.Generator, centres: torch.Tensor) -> torch.Tensor:
    """All moved by one random step, to serve as neighbours."""
    step = rng.uniform(*NEIGHBOUR_PX) * np.exp(2j * np.pi * rng.random())
    x, y = round(step.real), round(step.imag)
    return functional.pad(centres, (x, -x, y, -y))


def train_loupe(centres: Sequence[Centre], noise: Noise, run: Run) -> tuple[Loupe, Curve]:
    torch.manual_seed(run.seed)
    bands, strip, shot = len(noise.sky), _strip(noise.sky), torch.tensor(noise.shot, device=device()).float()
    loupe, light = Loupe(bands).to(device()), torch.from_numpy(np.stack([centre.light for centre in centres]))
    for part in light.split(BATCH_SIZE):
        part[:] = loupe.centred(part.to(device()).float())

    is_lens, errors = np.array([centre.is_lens for centre in centres]), np.full(len(centres), FIRST_ERROR)
    plain = np.flatnonzero(~is_lens)

    def logits_of(rng: np.random.Generator, rows: np.ndarray) -> torch.Tensor:
        gains = rng.lognormal(0, FLUX_SCATTER, (len(rows), 1)) * rng.lognormal(0, COLOUR_SCATTER, (len(rows), bands))
        drawn = light[rows].to(device()) * torch.tensor(gains[..., None, None], device=device()).float()
        blends = np.flatnonzero(rng.random(len(rows)) < NEIGHBOUR_SHARE)
        drawn[blends] += _set_aside(rng, light[rng.choice(plain, len(blends))].to(device())) * (drawn[blends] != 0)
        length = len(rows) * CENTRE_PX
        sky = strip.narrow(1, int(rng.integers(strip.shape[1] - length)), length).unflatten(1, (-1, CENTRE_PX))
        return loupe(noisy(drawn, sky.transpose(0, 1), shot))

    return loupe, fit_with_focus(loupe, logits_of, is_lens, errors, run, batch_size=BATCH_SIZE, prior=PRIOR)
