"""Verifiers: they place and score the candidates."""

from collections.abc import Mapping

from graphrec.api import Verifier, hookimpl

from .elastic import Elastic
from .scan import Scan


@hookimpl
def graphrec_verifiers() -> Mapping[str, type[Verifier]]:
    return {"elastic": Elastic, "scan": Scan}
