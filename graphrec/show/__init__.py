"""Pictures of what a recogniser knows and finds. They need Pillow alone."""

from graphrec.show.canvas import save_picture
from graphrec.show.explanation import Explanation, explain
from graphrec.show.overlay import draw
from graphrec.show.sheet import contact_sheet

__all__ = ["Explanation", "contact_sheet", "draw", "explain", "save_picture"]
