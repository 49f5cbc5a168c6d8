"""Find strong gravitational lenses in survey images."""

__version__ = "0.6.0"
