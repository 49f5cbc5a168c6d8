"""A model folder's finders, run over the tiles of an image."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arcsift import models
from arcsift.caches import announce_compiling
from arcsift.imaging.findings import Arc, Candidate, Target, Verdict, distinct_arcs, distinct_candidates, verdict_on
from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.pixels import Pixels
from arcsift.imaging.tiles import Box, Tile, tiles
from arcsift.settings import SearchSettings

# Each finder is imported only when it is used: MMDetection alone takes seconds.
if TYPE_CHECKING:
    from arcsift.arcs.finder import ArcFinder
    from arcsift.detect.detector import Detector
    from arcsift.restore.psf_net import Restorer

# The arc finder sees this much sky around the squares of targets.
TARGET_CONTEXT_PX = 128
PARTS = {"both": ("detector", "arcs"), "detector": ("detector",), "mediatrix": ("arcs",)}


@dataclass
class Finders:
    settings: SearchSettings
    detector: Detector | None = None
    arc_finder: ArcFinder | None = None
    restorer: Restorer | None = None

    def _restored(self, frame: Frame) -> Frame:
        return self.restorer.restore_frame(frame) if self.restorer else frame

    def candidates(self, frame: Frame, core: Box) -> list[Candidate]:
        if not self.detector:
            return []
        found = self.detector.detect(self._restored(frame), core, self.settings.min_score)
        return distinct_candidates(_on_data(found, frame))

    def arcs(self, frame: Frame, core: Box) -> list[Arc]:
        if not self.arc_finder:
            return []
        from arcsift.arcs.finder import find_arcs

        return _on_data(find_arcs(self.arc_finder, frame, core, self.settings.method, self.settings.min_score), frame)

    def measured(self, frame: Frame, arc: Arc) -> Arc:
        """With its width fitted and, unless the method is the paper's, its radius of curvature."""
        from arcsift.arcs.profile import with_profile

        fitted = with_profile(frame.covering(arc.bounds.grow(round(4 * arc.width))), arc)
        return replace(arc, fwhm=fitted.fwhm) if self.settings.method == "paper" else fitted

    def _arcs_near(self, frame: Frame, targets: Sequence[Target]) -> list[Arc]:
        if not self.arc_finder:
            return []
        core = reduce(Box.union, (target.square for target in targets)).clip(frame.source.box)
        box = core.grow(TARGET_CONTEXT_PX).clip(frame.box.union(core))
        arcs = self.arcs(frame if box == frame.box else read_frame(frame.source, box, frame.calibration), core)
        return [arc for arc in arcs if any(target.square.holds(arc.x, arc.y) for target in targets)]

    def verdicts(self, frame: Frame, targets: Sequence[Target]) -> list[Verdict]:
        """The detector's or, if it does not run, the arc finder's."""
        if self.detector:
            return self.detector.examine(self._restored(frame), targets, math.inf)[0]
        return self.examine(frame, targets)[0]

    def examine(self, frame: Frame, targets: Sequence[Target]) -> tuple[list[Verdict], list[Candidate], list[Arc]]:
        """The verdicts, and what is found in the targets' squares."""
        arcs = self._arcs_near(frame, targets)
        if not self.detector:
            return [verdict_on(target, arcs) for target in targets], [], arcs
        verdicts, found = self.detector.examine(self._restored(frame), targets, self.settings.min_score)
        return verdicts, distinct_candidates(_on_data(found, frame)), arcs

    def tiles(self, pixels: Pixels) -> list[Tile]:
        return tiles(pixels.shape, self.settings.tile_px, self.settings.overlap_px)

    def run(self, pixels: Pixels) -> tuple[list[Candidate], list[Arc]]:
        """Everything in an image, merged across its tiles."""
        found = [(self.candidates(*each), self.arcs(*each)) for each in frames(pixels, self.tiles(pixels))]
        candidates, arcs = ([item for tile in found for item in tile[n]] for n in range(2))
        return distinct_candidates(candidates), distinct_arcs(arcs)  # type: ignore[arg-type]


def _on_data(findings: list, frame: Frame) -> list:
    return [each for each in findings if frame.has_data_at(each.x, each.y)]


def target_at(pixels: Pixels, x: float, y: float, reach_arcsec: float) -> Target:
    return Target(x, y, Box.around(x, y, reach_arcsec / pixels.pixel_scale).clip(pixels.box))


def centre_of(stamp: Pixels, settings: SearchSettings) -> Target:
    return target_at(stamp, (stamp.shape[1] - 1) / 2, (stamp.shape[0] - 1) / 2, settings.at_radius_arcsec)


def stamp_frame(stamp: Pixels, settings: SearchSettings) -> Frame:
    """The whole stamp or, of a large one, a tile at its centre."""
    return read_frame(stamp, Box.around(*centre_of(stamp, settings)[:2], settings.tile_px / 2).clip(stamp.box))


def frames(pixels: Pixels, chosen: Iterable[Tile]) -> Iterator[tuple[Frame, Box]]:
    """The frame and core of each tile that holds data."""
    for tile in chosen:
        frame = read_frame(pixels, tile.box)
        if frame.valid.any():
            yield frame, tile.core


def model_parts(settings: SearchSettings) -> dict[str, Path]:
    """The folders that this search needs, checked without loading them."""
    root = settings.model or models.PACKAGED
    parts = {kind: root / kind for kind in PARTS[settings.finder]}
    if "detector" in parts and models.load_description(parts["detector"], "detector")["restored"]:
        parts["restore"] = root / "restore"
    for kind, folder in parts.items():
        models.load_description(folder, kind)
    return parts


@lru_cache(maxsize=4)
def _load(kind: str, folder: Path, _modified: int) -> Detector | ArcFinder | Restorer:
    if kind == "arcs":
        from arcsift.arcs.finder import load_finder

        return load_finder(folder)
    if kind == "restore":
        from arcsift.restore.psf_net import load_restorer

        return load_restorer(folder)
    from arcsift.detect.storage import load_detector

    return load_detector(folder)


def load_part(kind: str, folder: Path) -> Any:
    """A detector, arc finder or restorer. It is loaded once per process, and again if it is saved anew."""
    return _load(kind, folder, (folder / models.DESCRIPTION).stat().st_mtime_ns)


def load_finders(settings: SearchSettings) -> Finders:
    announce_compiling()
    loaded = {kind: load_part(kind, folder) for kind, folder in model_parts(settings).items()}
    return Finders(settings, loaded.get("detector"), loaded.get("arcs"), loaded.get("restore"))
