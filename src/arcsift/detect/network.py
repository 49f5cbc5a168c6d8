"""Building the Swin Mask R-CNN, starting it from timm's weights, and keeping it in a model folder."""

import math
import re
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file

import arcsift.detect.proposals  # noqa: F401  (registers the head, and prepares MMDetection's import)

# isort: split
from mmdet.models.backbones.swin import swin_converter
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine import ConfigDict, DefaultScope, MMLogger

from arcsift import models
from arcsift.detect.configs import CONFIGS
from arcsift.detect.loupe import Loupe
from arcsift.detect.screen import Screen
from arcsift.detect.streak_screen import StreakScreen
from arcsift.detect.windows import PLANES
from arcsift.errors import InputError
from arcsift.imaging.frame import Frame
from arcsift.settings import DetectorSettings, check
from arcsift.training import device, restore_weights, weights_of

SMALL_NETWORKS = ("screen", "own_screen", "loupe", "streak_screen", "untuned_screen")
BAND_NETWORKS = {"loupe": Loupe, "streak_screen": StreakScreen}


@dataclass
class Detector:
    network: torch.nn.Module
    settings: DetectorSettings
    bands: tuple[str, ...]
    """The bands that it was trained on. Only the paper's architecture cannot search without them."""
    logit_offset: float = 0.0
    """Added to the network's logit, so that a score of 0.5 is the threshold chosen on validation data."""
    restored: bool = False
    """Whether it was trained on, and so must be given, the output of PSF-Net."""
    training: dict[str, Any] = field(default_factory=dict)
    screen: Screen | None = None
    planes: int = PLANES
    """Of a view."""
    pixel_scale: float | None = None
    """Of the instrument whose bands it knows."""
    unfamiliar_offset: float | None = None
    """In place of `logit_offset` on the images of other instruments."""
    own_screen: Screen | None = None
    """In place of `screen` on the images of its own instrument."""
    loupe: Loupe | None = None
    """For the smallest lenses in the images of its own instrument."""
    streak_screen: StreakScreen | None = None
    """For the widest lenses in the images of its own instrument."""
    untuned_screen: Screen | None = None
    """The screen that `adapt` started from. It remembers the rare impostors that a short tuning forgets."""

    def for_unfamiliar_sky(self) -> Self:
        offset = self.logit_offset if self.unfamiliar_offset is None else self.unfamiliar_offset
        without: dict[str, Any] = dict.fromkeys(("unfamiliar_offset", "own_screen", *BAND_NETWORKS))
        return replace(self, settings=self.settings.without_bands(), logit_offset=offset, **without)

    def for_frame(self, frame: Frame) -> Self:
        """As it searches this frame. It knows only images with the training instrument's pixels and number of bands."""
        same_pixels = math.isclose(frame.source.pixel_scale, self.pixel_scale or 0, rel_tol=0.01)
        if not (same_pixels and len(frame.bands) == len(self.bands)):
            return self.for_unfamiliar_sky()
        if self.own_screen:
            return replace(self, screen=self.own_screen, settings=self.settings.model_copy(update={"blend": "mean"}))
        return self


def with_magnified_centre(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    """Swin's patches are 4 px wide, and would hold a whole small ring in two or three."""
    (windows,), quarter = inputs, inputs[0].shape[-1] // 4
    centre = windows[..., quarter:-quarter, quarter:-quarter].flip(1)
    return torch.cat([windows, torch.nn.functional.interpolate(centre, scale_factor=2, mode="bicubic")], dim=1)


def sample_for(side: int) -> DetDataSample:
    shape = (side, side)
    return DetDataSample(metainfo={"img_shape": shape, "ori_shape": shape, "pad_shape": shape, "scale_factor": (1, 1)})


def _networks(settings: DetectorSettings, planes: int) -> tuple[Any, Screen | None]:
    magnifies = settings.has_windows and settings.magnify_centre
    with DefaultScope.overwrite_default_scope("mmdet"):
        network = MODELS.build(ConfigDict(CONFIGS[settings.architecture](planes * (1 + magnifies))))
    if magnifies:
        network.backbone.register_forward_pre_hook(with_magnified_centre)
    has_screen = settings.has_windows and settings.screen_channels
    return network, Screen(planes, settings.screen_channels).to(device()).eval() if has_screen else None


def _from_timm(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """timm's Swin under MMDetection's names. timm merges patches at the start of a stage, MMDetection at the end."""
    if "layers.0.downsample.norm.weight" not in weights:
        weights = {
            re.sub(r"layers\.(\d)(?=\.downsample)", lambda match: f"layers.{int(match[1]) - 1}", name): value
            for name, value in weights.items()
        }
    return {name.removeprefix("backbone."): value for name, value in swin_converter(weights).items()}


def new_detector(settings: DetectorSettings, bands: tuple[str, ...], pretrained: Path, seed: int) -> Detector:
    """An untrained detector whose backbone holds the Swin-T weights in the file `pretrained`."""
    torch.manual_seed(seed)
    planes = PLANES + settings.shows_bands * len(bands) if settings.has_windows else len(bands)
    network, screen = _networks(settings, planes)
    MMLogger.get_current_instance().setLevel("ERROR")
    network.init_weights()
    own = network.backbone.state_dict()
    weights = {name: value for name, value in _from_timm(load_file(pretrained)).items() if name in own}
    lacking = [name for name in own if name not in weights and not re.match(r"norm\d|.*position_index", name)]
    stem = "patch_embed.projection.weight"
    if lacking or any(value.shape != own[name].shape for name, value in weights.items() if name != stem):
        raise InputError(f"{pretrained}: these are not the weights of timm's swin_tiny_patch4_window7_224")
    # Spread the red, green and blue filters over however many inputs there are, bluest first, keeping their sum.
    channels = own[stem].shape[1]
    weights[stem] = weights[stem][:, torch.linspace(2, 0, channels).round().long()] * 3 / channels
    network.backbone.load_state_dict(weights, strict=False)
    return Detector(network.to(device()), settings, bands, screen=screen, planes=planes)


def save_detector(detector: Detector, folder: Path) -> None:
    weights = weights_of(detector.network)
    for part in SMALL_NETWORKS:
        if small := getattr(detector, part):
            weights |= {f"{part}.{name}": value for name, value in weights_of(small).items()}
    models.save_weights(folder, weights)
    description = {
        "kind": "detector",
        "bands": list(detector.bands),
        "planes": detector.planes,
        "pixel_scale": detector.pixel_scale,
        "logit_offset": round(float(detector.logit_offset), 4),
        "unfamiliar_offset": detector.unfamiliar_offset,
        "restored": detector.restored,
        "settings": detector.settings.model_dump(mode="json", exclude={"pretrained"}),
        "training": detector.training,
    }
    models.save_description(folder, description)


def _in_format_2(description: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no screen and no band planes."""
    settings = description["settings"] | {"screen_channels": 0, "band_planes": False}
    planes = len(description["bands"]) if settings["architecture"] == "paper" else PLANES
    return description | {"settings": settings, "planes": planes, "pixel_scale": None}


def load_detector(folder: Path) -> Detector:
    description = models.load_description(folder, "detector")
    if "planes" not in description:
        description = _in_format_2(description)
    # The thresholds of formats 1 to 4 were set without zooms.
    settings = check(DetectorSettings, {"zooms": [1.0]} | description["settings"], folder / models.DESCRIPTION)
    (network, screen), weights = _networks(settings, description["planes"]), models.load_weights(folder)
    small: dict[str, Any] = {}
    for part in SMALL_NETWORKS:
        own = {name.partition(".")[2]: weights.pop(name) for name in list(weights) if name.startswith(f"{part}.")}
        if not own and part != "screen":
            continue
        if blank := BAND_NETWORKS[part](len(description["bands"])) if part in BAND_NETWORKS else deepcopy(screen):
            restore_weights(blank, own, folder)
            small[part] = blank
    restore_weights(network, weights, folder)
    stored = {name: description[name] for name in ("logit_offset", "restored", "training", "planes", "pixel_scale")}
    stored["unfamiliar_offset"] = description.get("unfamiliar_offset")  # new in format 3
    return Detector(network, settings, tuple(description["bands"]), **small, **stored)
