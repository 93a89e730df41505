"""scikit-learn's conventions for parameters and scores, without importing scikit-learn."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from graphrec.errors import InputError, SettingError
from graphrec.inputs.columns import column

ROUTED = ("fit", "partial_fit", "predict", "predict_proba", "score")
_DEFAULTS: dict[type, dict[str, Any]] = {}


def _defaults(cls: type) -> dict[str, Any]:
    if cls not in _DEFAULTS:
        _DEFAULTS[cls] = {name: each.default for name, each in inspect.signature(cls).parameters.items()}
    return _DEFAULTS[cls]


def accuracy(predicted: list[Any], labels: Any, sample_weight: Any) -> float:
    """The weighted share of right predictions, among those whose label is not None."""
    truth = column("labels", labels, len(predicted))
    right = [got == want for got, want in zip(predicted, truth, strict=True)]
    named = np.array([want is not None for want in truth], bool)
    if truth and not named.any():
        raise InputError("every label is None, which leaves nothing to score")
    if sample_weight is None:
        return float(np.mean(right, where=named))
    weights = column("weights", sample_weight, len(right))
    try:
        return float(np.average(right, weights=named * np.asarray_chkfinite(weights, float)))
    except (TypeError, ValueError, ZeroDivisionError):
        raise InputError("sample_weight must be finite numbers whose sum is not 0") from None


class Estimator:
    """A classifier whose constructor only stores its keywords."""

    _estimator_type = "classifier"
    _requests: Mapping[str, Mapping[str, bool | str | None]] = {}
    """For each method, the arguments that a Pipeline or a search is to route to it."""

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

    def _routable(self, method: str) -> list[str]:
        return [
            n for n in inspect.signature(getattr(self, method)).parameters if n not in ("images", "labels")
        ]

    def _request(self, method: str, wishes: Mapping[str, bool | str | None]) -> Self:
        known = self._routable(method)
        for name in wishes.keys() - known:
            raise SettingError(f"{method} has no argument {name!r} to route; choose from {', '.join(known)}")
        self._requests = {**self._requests, method: {**self._requests.get(method, {}), **wishes}}
        return self

    def set_fit_request(self, **wishes: bool | str | None) -> Self:
        """Have scikit-learn route these arguments to `fit`."""
        return self._request("fit", wishes)

    def set_partial_fit_request(self, **wishes: bool | str | None) -> Self:
        """Have scikit-learn route these arguments to `partial_fit`."""
        return self._request("partial_fit", wishes)

    def set_predict_request(self, **wishes: bool | str | None) -> Self:
        """Have scikit-learn route these arguments to `predict`."""
        return self._request("predict", wishes)

    def set_predict_proba_request(self, **wishes: bool | str | None) -> Self:
        """Have scikit-learn route these arguments to `predict_proba`."""
        return self._request("predict_proba", wishes)

    def set_score_request(self, **wishes: bool | str | None) -> Self:
        """Have scikit-learn route these arguments to `score`."""
        return self._request("score", wishes)

    def get_metadata_routing(self) -> Any:
        """The requests, as scikit-learn reads them."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in ROUTED:
            for name in self._routable(method):
                alias = self._requests.get(method, {}).get(name)
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(**copy.deepcopy(self.get_params()))
        twin._requests = self._requests
        return twin

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, three_d_array=True, string=True),
        )
