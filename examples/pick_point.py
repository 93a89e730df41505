"""Where a robot is to grip each part, in millimetres and degrees on its table."""

import numpy as np

import graphrec
from graphrec.demo import drawings

# Calibration: marks on the table, as the camera sees them and as the robot touches them.
PIXELS = np.array([(40, 40), (600, 40), (600, 440), (40, 440)])
MILLIMETRES = np.array([(110, 200), (250, 200), (250, 100), (110, 100)])
to_table = np.linalg.lstsq(np.column_stack([PIXELS, np.ones(len(PIXELS))]), MILLIMETRES)[0].T


def photograph(size, *poses):
    """Stands in for the camera."""
    image = np.full((size[1], size[0], 3), (50, 60, 55), np.uint8)
    for x, y, angle in poses:
        drawings.paste(image, drawings.objects()["bracket"], (x, y), angle, scale=0.55)
    return image


recognizer = graphrec.Recognizer("parts").fit([photograph((200, 200), (100, 100, 0))], ["bracket"])
GRIP, JAW = (100, 100, 1), (1, 0, 0)  # a point and a direction, chosen once in the example

picks = []
for found in recognizer.detect(photograph((640, 480), (200, 120, 30), (440, 320, -100))):
    if not found.differences:
        (x, y), (dx, dy) = to_table @ found.matrix @ GRIP, to_table @ found.matrix @ JAW
        picks.append((x, y, np.degrees(np.arctan2(dy, dx))))
        print("Pick at {:.2f} mm, {:.2f} mm, turned by {:.2f} degrees.".format(*picks[-1]))

assert np.allclose(sorted(picks), [(150, 180, 30), (210, 130, -100)], atol=0.1)
