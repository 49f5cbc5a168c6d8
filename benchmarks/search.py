"""`arcsift search` beside stock MMDetection and SExtractor, on stamps, and on a whole chip.

Usage: search.py [detector] [arcs] [stamps] [chip]. `arcs` needs Debian's source-extractor.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.io import fits
from timing import Cost, cost_of, per_extra_tile

SEED = 2718


def tiles(folder: Path, count: int, *options: str) -> list[Path]:
    """Made in another process, since a child's peak memory is never reported as less than its parent's."""
    cost_of("arcsift", "simulate", "--recipe", "realistic", "--tiles", count, "--seed", SEED, "--out", folder, *options)
    return sorted(folder.glob("*.fits"))


def search(files: list[Path], *options: object, cores: int = 1) -> Cost:
    return cost_of("arcsift", "search", *files, "--out", files[0].parent / "out", "--cores", cores, *options)


def detector(folder: Path) -> None:
    import torch

    from arcsift.detect.network import MODELS, DefaultScope, sample_for

    # isort: split
    import mmdet
    from mmengine import Config

    torch.set_num_threads(1)
    config = Config.fromfile(
        Path(mmdet.__file__).parent / ".mim/configs/swin/mask-rcnn_swin-t-p4-w7_fpn_1x_coco.py"
    ).model
    config.backbone.init_cfg = None
    for extractor in (config.roi_head.bbox_roi_extractor, config.roi_head.mask_roi_extractor):
        extractor.roi_layer.use_torchvision = True
    with DefaultScope.overwrite_default_scope("mmdet"):
        stock = MODELS.build(config).eval()

    @torch.inference_mode()
    def run_stock(count: int) -> float:
        start = time.process_time()
        for _ in range(count):
            stock.predict(torch.randn(1, 3, 1024, 1024), [sample_for(1024)])
        return time.process_time() - start

    peer, files = per_extra_tile("Stock Swin-T Mask R-CNN, network only", run_stock, 1, 2), tiles(folder, 32)
    per_extra_tile("Detector, 7 bands", lambda count: search(files[:count], "--finder", "detector").cpu_s, 2, 32, peer)


def arcs(folder: Path) -> None:
    one, three = tiles(folder / "one", 62, "--bands", "i"), tiles(folder / "three", 62, "--bands", "g,r,i")
    # SExtractor cannot read a file with a compressed extension, so both programs get the image alone.
    for path in one:
        fits.writeto(path, *fits.getdata(path, 1, header=True), overwrite=True, output_verify="silentfix")
    (folder / "columns").write_text("X_IMAGE\nY_IMAGE\nA_IMAGE\nB_IMAGE\n")
    options = {
        "PARAMETERS_NAME": folder / "columns",
        "FILTER_NAME": "/usr/share/source-extractor/default.conv",
        "CATALOG_NAME": folder / "catalogue",
        "CHECKIMAGE_TYPE": "SEGMENTATION",
        "CHECKIMAGE_NAME": folder / "segments.fits",
        "DETECT_MINAREA": 10,
    }
    words = [word for key, value in options.items() for word in (f"-{key}", value)]
    peer = per_extra_tile(
        "SExtractor, 1 band",
        lambda count: sum(cost_of("source-extractor", path, *words).cpu_s for path in one[:count]),
        2,
        32,
    )
    for name, method, files in (("Paper method, 1 band", "paper", one), ("Default method, 3 bands", "default", three)):
        options_of = "--finder", "mediatrix", "--method", method
        per_extra_tile(
            name, lambda count, files=files, given=options_of: search(files[:count], *given).cpu_s, 2, 62, peer
        )


def stamps(folder: Path, count: int = 10_000) -> None:
    """Three-band stamps of 100 px, each centred on a source, in one cube."""
    from arcsift.imaging.frame import read_frame
    from arcsift.imaging.pixels import array_pixels
    from arcsift.imaging.sources import find_peaks

    cuts = []
    for path in tiles(folder, 12, "--bands", "g,r,i"):
        data = np.array([fits.getdata(path, n) for n in (1, 2, 3)])
        peaks = find_peaks(read_frame(array_pixels(data[:, 50:-50, 50:-50], 0.074)), 1.4, 7)
        cuts += [data[:, y : y + 100, x : x + 100] for x, y in peaks[:, :2].astype(int)]
    fits.writeto(folder / "stamps.fits", np.resize(cuts, (count, 3, 100, 100)), fits.Header({"PIXSCALE": 0.074}))
    cost = search([folder / "stamps.fits"], "--finder", "detector", cores=2)
    print(f"{count} stamps on 2 cores: {count / cost.wall_s:.0f} a second, start-up included")


def chip(folder: Path) -> None:
    print("Whole chip, both finders:", search(tiles(folder, 1, "--whole-chip")))


if __name__ == "__main__":
    for benchmark in (detector, arcs, stamps, chip):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                benchmark(Path(scratch))
