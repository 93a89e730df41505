"""Flat, rigid things: a dense search for an example's edges, and comparisons of its pixels."""
