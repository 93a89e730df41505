"""scikit-learn's conventions for parameters, without importing scikit-learn."""

import inspect
from typing import Any, Self

from graphrec.errors import SettingError

_DEFAULTS: dict[type, dict[str, Any]] = {}


def _defaults(cls: type) -> dict[str, Any]:
    if cls not in _DEFAULTS:
        _DEFAULTS[cls] = {name: each.default for name, each in inspect.signature(cls).parameters.items()}
    return _DEFAULTS[cls]


class Estimator:
    """A classifier whose constructor only stores its keywords."""

    _estimator_type = "classifier"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's keywords."""
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **keywords: Any) -> Self:
        """Change keywords."""
        known = _defaults(type(self))
        for name in keywords.keys() - known:
            raise SettingError(f"unknown setting {name!r}; choose from {', '.join(known)}")
        vars(self).update(keywords)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, three_d_array=True, string=True),
        )
