"""The candidates of a search that are to be modelled or drawn, and the images that they lie in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from arcsift.errors import InputError, cause_of
from arcsift.inputs.grades import consensus, grades_in, votes_on, with_image_ids
from arcsift.inputs.image import Image
from arcsift.inputs.user_tables import plain_name
from arcsift.settings import FitSettings, SearchSettings, check
from arcsift.tables import read_table
from arcsift.tasks.search.found import Row
from arcsift.tasks.search.index import images_in
from arcsift.tasks.search.output_folder import FINDINGS, stored_results
from arcsift.tasks.search.results import Results

REDSHIFT_COLUMNS = {
    "z_lens": r"z_?(lens|l|d|deflector|fg)|lens_(z|redshift)|redshift|z_?spec|z",
    "z_source": r"z_?(source|src|s|bg)|source_(z|redshift)",
}


def is_search_folder(path: Path) -> bool:
    return (path / "candidates.ecsv").is_file() and (path / "images.ecsv").is_file()


def _rows(table: Table) -> list[Row]:
    return [
        dict(zip(table.colnames, cells)) for cells in zip(*(np.ma.asarray(each).tolist() for each in table.itercols()))
    ]


def _redshifts(table: Table) -> Iterator[tuple[str, dict[str, float]]]:
    """The candidates that the user's table gives both redshifts of. The nearest row of each comes last."""
    names = {plain_name(name): name for name in table.colnames if getattr(table[name], "dtype", None) is not None}
    columns = {
        key: next((names[name] for name in sorted(names, key=len, reverse=True) if re.fullmatch(pattern, name)), None)
        for key, pattern in REDSHIFT_COLUMNS.items()
    }
    if all(name and table[name].dtype.kind in "fi" for name in columns.values()):
        listed = table[~np.ma.getmaskarray(table["candidate"])]
        for row in listed[np.argsort(-np.ma.filled(listed["offset_arcsec"], 0))]:
            yield str(row["candidate"]), {key: float(np.ma.filled(row[name], np.nan)) for key, name in columns.items()}


@dataclass
class Searched:
    """A search's tables, and where the paths in them start from."""

    tables: dict[str, Table]
    settings: SearchSettings
    directory: Path
    stored: Results | None = None
    """What a folder of arcsift 0.7 or later holds beside its tables."""

    @classmethod
    def from_folder(cls, folder: Path) -> Searched:
        if not is_search_folder(folder):
            raise InputError(f"{folder}: it has no candidates.ecsv and images.ecsv; give the --out folder of a search")
        tables = {}
        for name in ("candidates", "images", "targets", "known_scores"):
            try:
                if (path := folder / f"{name}.ecsv").exists():
                    tables[name] = read_table(path)
            except ValueError as error:
                raise InputError(f"{path}: not a table as arcsift writes it: {cause_of(error)}") from None
        stored = stored_results(folder) if (folder / FINDINGS).exists() else None
        directory = Path(stored.directory) if stored and Path(stored.directory).is_dir() else Path()
        stated = tables["images"].meta.get("settings", {})
        placed = {key: directory / stated[key] for key in ("mask", "products") if stated.get(key)}
        if stated.get("instrument") and (directory / stated["instrument"]).is_file():
            placed["instrument"] = str(directory / stated["instrument"])
        return cls(tables, check(SearchSettings, stated | placed, folder / "images.ecsv"), directory, stored)

    def candidates(self) -> list[Row]:
        """Best first, with the redshifts that the user's tables give."""
        redshifts: dict[str, Any] = {}
        for name in self.tables.keys() & {"targets", "known_scores"}:
            redshifts |= {
                lens: own for lens, own in _redshifts(self.tables[name]) if 0 < own["z_lens"] < own["z_source"]
            }
        return [row | redshifts.get(row["name"], {}) for row in _rows(self.tables["candidates"])]

    def _files(self, row: Row) -> list[Path]:
        """An image's files. Commas part their names, but may also lie within one."""
        folder, files, name = (self.directory / row["image"]).parent, [], ""
        for part in row["files"].split(","):
            if (folder / (name := f"{name},{part}" if name else part)).is_file():
                files.append(folder / name)
                name = ""
        if name:
            raise InputError(f"{folder / name.split(',')[0]} is no longer there")
        return files

    def images_of(self, candidates: list[Row]) -> list[Image | str]:
        """Each candidate's image, or why it cannot be opened."""
        searched = {row["image"]: row for row in _rows(self.tables["images"]) if row["status"] == "ok"}
        opened: dict[str, dict[str, Image]] = {}

        def image_of(name: str) -> Image:
            stamp = None if name in searched else re.fullmatch(r"(.*)\[(\d+)\]", name, re.DOTALL)
            if (whole := stamp[1] if stamp else name) not in searched:
                raise InputError("its image is not in images.ecsv")
            files = self._files(searched[whole])
            if (key := str(files)) not in opened:
                opened[key] = {image.name: image for image in images_in(files, self.settings)[0]}
            if not (image := opened[key].get(str(self.directory / whole))):
                raise InputError(f"{files[0]} is no longer read as it was in the search")
            return image.stamp(int(stamp[2]) if stamp else 0)

        images: list[Image | str] = []
        for candidate in candidates:
            try:
                images.append(candidate.get("fault") or image_of(candidate["image"]))
            except InputError as error:
                images.append(str(error))
        return images


def chosen_candidates(searched: Searched, folder: Path, settings: FitSettings) -> list[Row]:
    """The best, or those whose consensus in the folder's grades is A or B. Each has its `grade`."""
    rows, stored = searched.candidates(), searched.stored
    ids = {row["image"]: row["image_id"] for row in stored.found.candidates} if stored else {}
    scales = {
        row["image"]: row["pixel_scale"]
        for row in (stored.found.candidates if stored else _rows(searched.tables["images"]))
    }
    for row in rows:
        row.update(image_id=ids.get(row["image"], row["image"]), pixel_scale=scales.get(row["image"], 1))
    grades = with_image_ids((each for each in grades_in(folder) if each.kind == "candidate"), rows, searched.directory)
    for row, votes in zip(rows, votes_on(rows, grades, stored.search_id if stored else None)):
        row["grade"] = consensus(votes)
    if settings.graded and not grades:
        raise InputError(f"{folder}: it holds no grades; export grades.csv from the report, and put it there")
    return [row for row in rows if row["grade"] in ("A", "B")] if settings.graded else rows[: settings.best]
