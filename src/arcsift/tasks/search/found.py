"""What a search has found so far, as plain rows that can be stored and merged."""

import heapq
from dataclasses import dataclass, field
from typing import Any

from arcsift.report.pages import MAX_CARDS

Row = dict[str, Any]


@dataclass
class Found:
    """Rows that are not yet merged. An image that was searched in parts has a row for each part.

    `targets` and `known` have a row for each time that a stamp, or a row of the user's table, was seen in an image.
    """

    images: list[Row] = field(default_factory=list)
    candidates: list[Row] = field(default_factory=list)
    arcs: list[Row] = field(default_factory=list)
    targets: list[Row] = field(default_factory=list)
    known: list[Row] = field(default_factory=list)

    def extend(self, other: Found) -> None:
        for name, rows in vars(self).items():
            before = len(rows)
            rows += getattr(other, name)
            if name in ("candidates", "arcs") and len(rows) // MAX_CARDS > before // MAX_CARDS:
                _drop_spare_cards(rows)

    @property
    def passing_failures(self) -> list[Row]:
        """The images that failed through the machine's fault, and so must be tried again."""
        return [row for row in self.images if row.get("is_passing")]


def _drop_spare_cards(rows: list[Row]) -> None:
    """Cutouts fill memory, and the report shows only the best. Enough are kept for merging to remove most of them."""
    least = heapq.nlargest(4 * MAX_CARDS, (row["score"] for row in rows))[-1]
    for row in rows:
        if row["score"] < least:
            row.pop("card", None)
