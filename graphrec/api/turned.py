"""Compiled colour cells, and parquets of them that turn with the image."""

from graphrec_ext.parquets import cells, turned_parquets

__all__ = ["cells", "turned_parquets"]
