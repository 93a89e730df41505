"""Everything that users hand in: images, masks and example sets."""
