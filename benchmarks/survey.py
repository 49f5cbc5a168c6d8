"""The workflow at survey scale: planning, orchestration, scaling with cores and images, and cost per deg².

Usage: survey.py [plan] [orchestration] [scaling]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits
from timing import Cost, cost_of

SEED = 3141
TILE_DEG2 = (1000 * 0.074 / 3600) ** 2


def workflow(folder: Path, *options: object, cores: int = 2) -> Cost:
    config = "--config", f"images={folder / 'images'}"
    return cost_of("arcsift", "workflow", "search", "--cores", cores, "--directory", folder, *options, *config)


def simulate(folder: Path, tiles: int, *options: object, cores: int = 2) -> Cost:
    words = "--recipe", "realistic", "--tiles", tiles, "--seed", SEED, "--out", folder, "--cores", cores
    return cost_of("arcsift", "simulate", *words, *options)


def plan(folder: Path, count: int = 10_000) -> None:
    (folder / "images").mkdir()
    fits.writeto(folder / "one.fits", np.zeros((8, 8), np.int16), fits.Header({"PIXSCALE": 0.074}))
    for number in range(count):
        shutil.copyfile(folder / "one.fits", folder / f"images/field{number}.fits")
    before = workflow(folder, "--dry-run")
    index = workflow(folder, "--until", "index")
    after = workflow(folder, "--dry-run")
    print(f"{count} images: dry run {before.wall_s:.1f} s, index {index.wall_s:.1f} s, dry run {after.wall_s:.1f} s")


def orchestration(folder: Path, count: int = 1000, distinct: int = 20) -> None:
    """The tiles are copies of a few, each moved to its own place on the sky."""
    simulate(folder / "few", distinct, "--bands", "i")
    (folder / "images").mkdir()
    for number in range(count):
        data, header = fits.getdata(folder / f"few/tile_{number % distinct:05}.fits", 1, header=True)
        header["CRVAL2"] = number * 0.05
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(data, header)]).writeto(folder / f"images/field{number}.fits")
    cost_of("arcsift", "search", folder / "images/field0.fits", "--out", folder / "warm")
    direct = cost_of("arcsift", "search", folder / "images", "--out", folder / "direct", "--cores", 2)
    sharded = workflow(folder)
    print(f"{count} tiles: command {direct.wall_s:.0f} s, workflow {sharded.wall_s:.0f} s", end=", ")
    print(f"{sharded.wall_s / direct.wall_s - 1:+.1%}")


def scaling(folder: Path, few: int = 8, many: int = 80) -> None:
    """Seven-band tiles and both finders. Times are for the tiles beyond the first few, which leaves start-up out."""
    simulate(folder / "few", few)

    def search(tiles: int, cores: int) -> Cost:
        name = "few" if tiles == few else "many"
        return cost_of("arcsift", "search", folder / name, "--out", folder / f"found_{name}", "--cores", cores)

    def mocks(tiles: int, cores: int) -> Cost:
        return simulate(folder / ("few" if tiles == few else "many"), tiles, cores=cores)

    for task in (mocks, search):
        (small, large), (small_two, large_two) = ([task(tiles, cores) for tiles in (few, many)] for cores in (1, 2))
        gain = (large.wall_s - small.wall_s) / (large_two.wall_s - small_two.wall_s)
        core_hours = (large.cpu_s - small.cpu_s) / (many - few) / TILE_DEG2 / 3600
        print(f"{task.__name__}: two cores {gain:.2f} times as fast as one, {core_hours:.2f} core-hours per deg²")
        for tiles, cost in ((few, small), (many, large)):
            print(f"  {tiles} tiles on one core: {cost.wall_s:.1f} s, {cost.peak_gb:.2f} GB", flush=True)
    for name in ("many", "found_many"):
        size = sum(entry.stat().st_size for entry in os.scandir(folder / name))
        print(f"{name}: {size / many / TILE_DEG2 / 1e9:.3f} GB per deg²")


if __name__ == "__main__":
    for benchmark in (plan, orchestration, scaling):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                benchmark(Path(scratch))
