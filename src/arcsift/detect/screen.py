"""The screen: a small network that scores every window, so that the Mask R-CNN need only see the promising ones.

It reads a window in polar coordinates about its galaxy. There an arc is a straight line, and turning the sky is a
shift, which a convolution ignores. It learns from a fraction of the examples that a square grid needs.
"""

import math

import torch
from torch import nn
from torch.nn import functional

RADII = 24
ANGLES = 48
ZOOM_SCATTER = 0.04


class _Wrap(torch.autograd.Function):
    """Pads the last axis with its other end. Autograd's own gradient of this takes a quarter of a training step."""

    @staticmethod
    def forward(_: object, planes: torch.Tensor) -> torch.Tensor:
        return torch.cat([planes[..., -1:], planes, planes[..., :1]], dim=-1)

    @staticmethod
    def backward(_: object, padded: torch.Tensor) -> torch.Tensor:
        gradient = padded[..., 1:-1].clone()
        gradient[..., -1] += padded[..., 0]
        gradient[..., 0] += padded[..., -1]
        return gradient


class _Layer(nn.Module):
    """A convolution that wraps round in angle."""

    def __init__(self, inputs: int, outputs: int, stride: int | tuple[int, int] = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, 3, stride, (1, 0), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        result = self.norm(self.convolution(_Wrap.apply(planes)))
        return functional.relu(result + planes if result.shape == planes.shape else result)


def _polar_grid() -> torch.Tensor:
    """(radius, angle, xy), from −1 to 1 across the window. Radii lie closer near the centre, for the smallest rings."""
    outwards = (torch.arange(RADII) + 0.5) / RADII
    radii, angles = 0.55 * outwards + 0.45 * outwards**2, torch.arange(ANGLES) * 2 * math.pi / ANGLES
    return torch.stack([torch.outer(radii, angles.cos()), torch.outer(radii, angles.sin())], dim=-1)


def _random_poses(count: int) -> torch.Tensor:
    """Matrices that turn, mirror and zoom a little."""
    turn, mirror = 2 * math.pi * torch.rand(count), 2 * torch.randint(2, (count,)) - 1
    matrices = torch.stack([turn.cos(), turn.sin(), -mirror * turn.sin(), mirror * turn.cos()], dim=1)
    return (matrices * torch.exp(ZOOM_SCATTER * torch.randn(count, 1))).reshape(count, 1, 2, 2)


class Screen(nn.Module):
    def __init__(self, planes: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _Layer(planes + 1, width, (1, 2)),
            _Layer(width, width),
            _Layer(width, 2 * width, 2),
            _Layer(2 * width, 2 * width),
            _Layer(2 * width, 4 * width, 2),
            _Layer(4 * width, 4 * width),
        )
        self.sector = nn.Sequential(nn.Linear(width * RADII, 128), nn.GELU())
        self.whole = nn.Sequential(nn.Linear(256, 64), nn.GELU(), nn.Linear(64, 1))
        self.grid: torch.Tensor
        self.register_buffer("grid", _polar_grid(), persistent=False)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """Each window's logit. In training, each is seen in a random pose."""
        grid = self.grid.expand(len(windows), -1, -1, -1)
        if self.training:
            grid = grid @ _random_poses(len(windows)).to(grid.device)
        radius = torch.linspace(-1, 1, RADII, device=grid.device)[:, None].expand(len(windows), 1, -1, ANGLES)
        polar = torch.cat([functional.grid_sample(windows, grid, align_corners=False), radius], dim=1)
        features = self.layers(polar.contiguous(memory_format=torch.channels_last))
        sectors = self.sector(features.permute(0, 3, 2, 1).flatten(2))
        return self.whole(torch.cat([sectors.mean(dim=1), sectors.amax(dim=1)], dim=1))[:, 0]
