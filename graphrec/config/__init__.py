"""From the recogniser's keywords to the parts of a model: presets, plugins and settings."""
