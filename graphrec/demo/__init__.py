"""A demonstration that needs no download: it draws its own objects and photos."""

from graphrec.demo.tour import run

__all__ = ["run"]
