"""A demonstration that needs no download: it draws its own objects and photos."""

from .tour import run

__all__ = ["run"]
