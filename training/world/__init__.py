"""The seeded generator: things, pictures of them to learn, and scenes in which the truth is known."""
