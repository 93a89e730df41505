"""Count the copies of one part on a tray, from a single picture of it."""

import numpy as np

import graphrec
from graphrec import show
from graphrec.demo import drawings

bracket = drawings.objects()["bracket"]
tray = np.full((480, 640, 3), (205, 215, 200), np.uint8)
random = np.random.default_rng(0)
for x in (90, 245, 400, 555):
    for y in (85, 240, 395):
        drawings.paste(tray, bracket, (x, y), angle=random.uniform(-180, 180), scale=0.55)

found = graphrec.Recognizer().fit([bracket], ["bracket"]).detect(tray)
print(f"{len(found)} brackets, turned by", ", ".join(f"{each.angle:.0f}" for each in found))
show.draw(tray, found).save("tray.png")
assert len(found) == 12
