"""Find objects in photos from a few example pictures."""
