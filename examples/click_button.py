"""Wait for a button to appear on the screen, and click it: `python click_button.py button.png`.

It is written for X11, and clicks with xdotool. Elsewhere, click with PyAutoGUI.
"""

import subprocess
import sys
import time

from PIL import ImageGrab

import graphrec

recognizer = graphrec.Recognizer("screen").fit([sys.argv[1]], ["button"])
deadline = time.monotonic() + 10
while not (found := recognizer.detect(ImageGrab.grab(), limit=1)):
    if time.monotonic() > deadline:
        sys.exit("The button did not appear.")
    time.sleep(0.1)

x, y = (str(round(value)) for value in found[0].center)
subprocess.run(["xdotool", "mousemove", x, y, "click", "1"], check=True)
print(f"Clicked at {x}, {y}.")
