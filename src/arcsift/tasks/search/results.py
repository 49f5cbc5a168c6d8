"""A finished search, and the tables that it gives."""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from arcsift import __version__, models
from arcsift.files import digest
from arcsift.inputs.grades import Grade, consensus, votes_on
from arcsift.inputs.positions import load_positions
from arcsift.settings import SearchSettings
from arcsift.tables import build_table
from arcsift.tasks.search.columns import FIELDS, TARGET_FIELDS, magnitude_fields
from arcsift.tasks.search.finders import model_parts
from arcsift.tasks.search.found import Found, Row
from arcsift.tasks.search.merging import merge
from arcsift.tasks.search.targets import catalogue_table, stamp_rows

MOST_CATALOGUE_COLUMNS = 40
# These settings change which objects are listed, but not where an object is placed.
SELECTING_SETTINGS = {"min_score", "known", "format", "shard_megapixels", "model", "finder"}


def provenance(settings: SearchSettings) -> dict[str, Any]:
    checksums = {kind: models.checksum(folder) for kind, folder in model_parts(settings).items()}
    return {"arcsift_version": __version__, "settings": settings.model_dump(mode="json"), "model_sha256": checksums}


def _add_catalogue_columns(found: Found, settings: SearchSettings) -> None:
    """Give each candidate the name of its known lens, and the cells of its rows in the user's tables."""
    by_name = {(row["image"], row["name"]): row for row in found.candidates}
    for path, sightings in ((settings.known, found.known), (settings.at, found.targets)):
        if not path:
            continue
        table = load_positions(path).table
        listed = (seen for seen in sightings if seen.get("candidate"))
        for seen in sorted(listed, key=lambda seen: -(seen.get("offset_arcsec") or 0)):
            cells = {name: str(table[name][seen["row"]]) for name in table.colnames[:MOST_CATALOGUE_COLUMNS]}
            by_name[seen["candidate_image"], seen["candidate"]].setdefault("catalogue", {}).update(cells)
    if settings.known:
        names = load_positions(settings.known).names
        for row in found.candidates + found.arcs:
            row["known"] = names[row["known_row"]] if "known_row" in row else None


@dataclass
class Results:
    found: Found
    """Merged and ranked."""
    provenance: dict[str, Any]
    directory: str
    """Where the search ran. The images' names may be relative to it."""

    @classmethod
    def of(cls, found: Found, settings: SearchSettings, files: Sequence[Path]) -> Results:
        merged = merge(found, one_per_row=not settings.stamps)
        if settings.stamps:
            merged.targets = stamp_rows(merged.targets, merged.images, files)
        _add_catalogue_columns(merged, settings)
        return cls(merged, provenance(settings), str(Path.cwd()))

    @classmethod
    def from_bytes(cls, content: bytes) -> Results:
        rows, record, directory = json.loads(gzip.decompress(content))
        return cls(Found(**rows), record, directory)

    def to_bytes(self) -> bytes:
        """What the report, and the tables that hold grades, are made from."""
        listed = Found(self.found.images, self.found.candidates, self.found.arcs)
        return gzip.compress(json.dumps([vars(listed), self.provenance, self.directory]).encode(), 1, mtime=0)

    @property
    def search_id(self) -> str:
        """Equal for two searches that put the same object at exactly the same place."""
        placing = {key: value for key, value in self.provenance["settings"].items() if key not in SELECTING_SETTINGS}
        return digest((self.provenance["arcsift_version"], self.provenance["model_sha256"], placing))[:8]

    def _stamped(self, table: Table) -> Table:
        table.meta.update(self.provenance)
        return table

    def listed(self, grades: Sequence[Grade] = ()) -> dict[str, Table]:
        """The tables of candidates and of arcs."""
        tables = {}
        for kind, graded_as in (("candidates", "candidate"), ("arcs", "arc")):
            rows: list[Row] = getattr(self.found, kind)
            votes = votes_on(rows, [grade for grade in grades if grade.kind == graded_as], self.search_id)
            cells = (
                row
                | {"grade": consensus(own), "votes": len(own)}
                | {f"mag_{band}": value for band, value in row["magnitudes"].items()}
                for row, own in zip(rows, votes)
            )
            tables[kind] = self._stamped(build_table([*FIELDS[kind], *magnitude_fields(kind, rows)], cells))
        return tables

    def tables(self, grades: Sequence[Grade] = ()) -> dict[str, Table]:
        found, settings = self.found, self.provenance["settings"]
        tables = {"images": build_table(FIELDS["images"], found.images)}
        some_failed = any(image["status"] == "failed" for image in found.images)
        if settings["stamps"]:
            tables["targets"] = build_table(TARGET_FIELDS, found.targets)
        for name, key, sightings in (("targets", "at", found.targets), ("known_scores", "known", found.known)):
            if settings[key]:
                given = load_positions(Path(settings[key])).table
                tables[name] = catalogue_table(given, sightings, some_failed=some_failed)
        return self.listed(grades) | {name: self._stamped(table) for name, table in tables.items()}


def closing_lines(tables: dict[str, Table]) -> str:
    """What the user is told when a search ends."""
    images, lines = tables["images"], []
    if estimated := int(np.ma.filled(images["scale_is_estimated"], False).sum()):
        lines.append(
            f"The pixel scale of {estimated} image(s) is only an estimate, so lenses may be missed and sizes in arcsec "
            "are left empty. Give --pixel-scale."
        )
    for name, label in (("targets", "Targets"), ("known_scores", "Known lenses")):
        if name in tables:
            scored, listed = (tables[name]["status"] == "ok").sum(), np.ma.count(tables[name]["candidate"])
            lines.append(f"{label}: {len(tables[name])}, scored: {scored}, with a candidate: {listed}.")
    searched, failed, skipped = ((images["status"] == status).sum() for status in ("ok", "failed", "skipped"))
    counts = f"Images searched: {searched}, failed: {failed}. Files skipped: {skipped}."
    return "\n".join([*lines, f"{counts} Candidates: {len(tables['candidates'])}, arcs: {len(tables['arcs'])}."])
