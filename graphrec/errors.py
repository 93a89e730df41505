"""The errors that graphrec raises on purpose. Each message names its cause."""


class GraphrecError(ValueError):
    """The base of every error that a user can put right."""


class InputError(GraphrecError):
    """An image, mask, label or example set that cannot be used."""


class BadExamplesError(InputError):
    """Some examples cannot be learned."""

    faults: dict[int, str]
    """What is wrong with each, by its position among those given."""

    @classmethod
    def of(cls, faults: dict[int, str]) -> "BadExamplesError":
        """One error that lists them all."""
        heading = [f"{len(faults)} examples are bad:"] if len(faults) > 1 else []
        error = cls("\n  ".join([*heading, *faults.values()]))
        error.faults = faults
        return error


class SettingError(GraphrecError):
    """A keyword, part or parameter that is unknown, out of range or impossible with the others."""


class NotFittedError(GraphrecError, AttributeError):
    """The recogniser has learned nothing yet."""


class ModelError(GraphrecError):
    """A model file that cannot be read or written."""


class PluginError(GraphrecError):
    """A plugin that is missing or breaks its contract."""
