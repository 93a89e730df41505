"""A model as a state, the state as a file, and the file replaced safely."""
