"""Find strong gravitational lenses in survey images."""

from importlib.metadata import version

__version__ = version("arcsift")
