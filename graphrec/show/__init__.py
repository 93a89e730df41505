"""Pictures of what a recogniser knows and finds. They need Pillow alone."""

from .canvas import save_picture
from .explanation import Explanation, explain
from .overlay import draw
from .sheet import contact_sheet

__all__ = ["Explanation", "contact_sheet", "draw", "explain", "save_picture"]
