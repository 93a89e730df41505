"""View makers: how examples are cropped, and which views of an image are described."""

from collections.abc import Mapping

from graphrec.api import ViewMaker, hookimpl

from .centred import Centred
from .given import Blackened, Given
from .pyramid import Pyramid


@hookimpl
def graphrec_views() -> Mapping[str, type[ViewMaker]]:
    return {"blackened": Blackened, "centred": Centred, "given": Given, "pyramid": Pyramid}
