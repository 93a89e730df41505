"""A demonstration that needs no download: it draws its own objects and photos."""
