"""PSF-Net's identity, cycle and focal frequency losses (CSST paper, equations 9 and 10)."""

import torch
from torch.nn import functional

FOCAL_POWER = 1.0
BRIGHT_SIGMAS = 30.0
FLUX_CELL_PX = 8
WEIGHTS = {"identity": 1.0, "cycle": 0.1, "focal_frequency": 0.3, "flux": 1.0}


def focal_frequency_loss(error: torch.Tensor) -> torch.Tensor:
    """The mean of W |FFT(error)|², where W = |FFT(error)|^α is scaled to a mean of 1 and passes no gradient."""
    power = torch.view_as_real(torch.fft.rfft2(error, norm="ortho")).square().sum(-1)
    weight = power.detach() ** (FOCAL_POWER / 2)
    return (weight / (weight.mean((-2, -1), keepdim=True) + 1e-12) * power).mean()


def psf_net_losses(
    blur: torch.nn.Module, restore: torch.nn.Module, clear: torch.Tensor, blurred: torch.Tensor, noisy: torch.Tensor
) -> dict[str, torch.Tensor]:
    """Inputs are in units of the sky noise; `blurred` is `noisy` without its noise.

    Errors are weighed against the shot noise, or a few bright cores would be all that is learnt. The flux term is
    not the paper's: a squared error alone shrinks faint sources.
    """
    weight = (1 + clear.abs() / BRIGHT_SIGMAS).rsqrt()

    def mse(a: torch.Tensor, b: torch.Tensor, rows: slice = slice(None)) -> torch.Tensor:
        return ((a - b[rows]) * weight[rows]).square().mean()

    restored = restore(noisy)
    # The cycles cost two more passes each, and regularise as well on a part of the batch.
    few = slice(max(1, len(clear) // 6))
    reblurred = blur(clear[few])
    error = (restored - clear) * weight
    losses = {
        "identity": error.square().mean() + mse(reblurred, blurred, few),
        "cycle": mse(restore(reblurred + (noisy - blurred)[few]), clear, few) + mse(blur(restored[few]), blurred, few),
        "focal_frequency": focal_frequency_loss(error),
        "flux": (FLUX_CELL_PX / 4 * functional.avg_pool2d(error, FLUX_CELL_PX)).square().mean(),
    }
    return {name: WEIGHTS[name] * loss for name, loss in losses.items()}
