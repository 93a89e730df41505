"""Cut each object out of a scene, upright and at its example's size, with OpenCV."""

import cv2

import graphrec
from graphrec.demo import drawings

examples = drawings.objects()
scene, truth = drawings.scene(seed=1, count=3)
found = graphrec.Recognizer().fit(list(examples.values()), list(examples)).detect(scene)

for each in found:
    height, width, _ = examples[each.label].shape
    # The matrix leads from the example to the scene, so OpenCV is told to follow it backwards.
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    upright = cv2.warpPerspective(scene, each.matrix, (width, height), flags=flags)
    cv2.imwrite(f"upright-{each.label}.png", cv2.cvtColor(upright, cv2.COLOR_RGB2BGR))
    print(f"upright-{each.label}.png was turned by {each.angle:.0f} degrees")
assert {each.label for each in found} == {each.label for each in truth}
