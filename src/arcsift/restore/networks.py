"""PSF-Net's encoder–decoder, used for both of its networks (CSST paper, Figure 1)."""

import torch
from torch import nn
from torch.nn import functional

STRIDE = 4
REACH_PX = 32
"""An output pixel depends on inputs no further away than this."""
FILTER_PX = 9


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1)
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.layers(features)


class EncoderDecoder(nn.Module):
    """Maps (batch, band, row, column), in units of the sky noise, to the same. Sides must be multiples of STRIDE.

    Light spans five decades, which plain convolutions with a nonlinearity handle badly. So the layers see
    asinh(light), and give a correction and the weights with which to blend two linear filters of the light. Bright
    sources then keep their flux, and faint ones can be smoothed.
    """

    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(bands, width, 4, stride=2, padding=1), nn.ReLU(), _Residual(width))
        self.deep = nn.Sequential(
            nn.Conv2d(width, 2 * width, 2, stride=2),
            nn.ReLU(),
            _Residual(2 * width),
            _Residual(2 * width),
            nn.ConvTranspose2d(2 * width, width, 2, stride=2),
        )
        self.up = nn.Sequential(_Residual(width), nn.ReLU())
        self.head = nn.ConvTranspose2d(width, 3 * bands, 2, stride=2)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)
        line = torch.arange(FILTER_PX) - FILTER_PX // 2
        sigmas = torch.tensor([0.3, 1.0]).repeat_interleave(bands)[:, None, None, None]
        self.register_buffer("start", torch.exp(-(line[:, None] ** 2 + line**2) / (2 * sigmas**2)), persistent=False)
        self.filters = nn.Parameter(torch.zeros(2 * bands, 1, FILTER_PX, FILTER_PX))

    def forward(self, light: torch.Tensor) -> torch.Tensor:
        light = light.contiguous(memory_format=torch.channels_last)
        half = self.down(torch.asinh(light / 2))
        correction, sharp_share, gain = self.head(self.up(half + self.deep(half))).chunk(3, dim=1)
        start = self.get_buffer("start")
        filters = start / start.sum((2, 3), keepdim=True) + 2 * (self.filters - self.filters.mean((2, 3), keepdim=True))
        both = functional.conv2d(torch.cat([light, light], 1), filters, padding=FILTER_PX // 2, groups=len(filters))
        sharp, smooth = both.chunk(2, dim=1)
        # At the noise level the output starts as 0; on bright light it starts as the input.
        significance = smooth**2 / (smooth**2 + 1)
        blended = smooth + (sharp - smooth) * (sharp_share + smooth**2 / (smooth**2 + 30))
        return blended * (significance + gain / (1 + smooth.abs() / 3)) + correction
