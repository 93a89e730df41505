"""Verifiers: they place and score the candidates."""

from collections.abc import Mapping

from graphrec.api import Verifier, hookimpl

from .elastic import Elastic
from .inspection import Inspection
from .scan import Scan
from .strict import Strict


@hookimpl
def graphrec_verifiers() -> Mapping[str, type[Verifier]]:
    return {"elastic": Elastic, "inspection": Inspection, "scan": Scan, "strict": Strict}
