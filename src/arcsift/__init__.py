"""Find strong gravitational lenses in survey images."""

__version__ = "0.5.0"
