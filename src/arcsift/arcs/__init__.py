"""The ANN Mediatrix Arcfinder, which finds single arcs."""

from arcsift.arcs.filamentation import Filament, mediatrix

__all__ = ["Filament", "mediatrix"]
