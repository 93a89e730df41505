"""The errors that graphrec raises on purpose. Each message names its cause."""


class GraphrecError(ValueError):
    """The base of every error that a user can put right."""


class InputError(GraphrecError):
    """An image, mask, label or example set that cannot be used."""


class SettingError(GraphrecError):
    """A keyword, part or parameter that is unknown, out of range or impossible with the others."""


class NotFittedError(GraphrecError, AttributeError):
    """The recogniser has learned nothing yet."""


class ModelError(GraphrecError):
    """A model file that cannot be read or written."""


class PluginError(GraphrecError):
    """A plugin that is missing or breaks its contract."""
