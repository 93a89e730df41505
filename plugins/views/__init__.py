"""View makers: how examples are cropped, and which views of an image are described."""

from collections.abc import Mapping

from graphrec.api import ViewMaker, hookimpl

from .centred import Centred
from .full_size import FullSize
from .given import Blackened, Given
from .pyramid import Pyramid


@hookimpl
def graphrec_views() -> Mapping[str, type[ViewMaker]]:
    return {
        "blackened": Blackened,
        "centred": Centred,
        "full-size": FullSize,
        "given": Given,
        "pyramid": Pyramid,
    }
