"""Compiled colour cells, and parquets of them that turn with the image."""

from graphrec_ext.parquets import Code, cells, turned_parquets

__all__ = ["Code", "cells", "turned_parquets"]
