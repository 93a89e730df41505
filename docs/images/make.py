"""Make the manual's pictures from the demo's drawings: `python docs/images/make.py`."""

import tempfile
from pathlib import Path

from PIL import Image, ImageDraw

import graphrec
from graphrec import demo, show
from graphrec.demo import drawings
from graphrec.show.canvas import FAINT, PAPER
from graphrec.show.sheet import tile
from graphrec.show.text import write

HERE = Path(__file__).parent


def save(image: Image.Image, name: str) -> None:
    """With a palette, which keeps the files small."""
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(HERE / name, optimize=True)


def banner(recognizer: graphrec.Recognizer, found: Image.Image) -> Image.Image:
    """The examples beside a photo with its detections."""
    sheet = Image.new("RGB", (260 + found.width, 28 + found.height), PAPER)
    pen = ImageDraw.Draw(sheet)
    write(pen, (2, 13), "Learn from one picture each", 15, FAINT)
    write(pen, (262, 13), "Find them in a photo", 15, FAINT)
    for index, example in enumerate(recognizer.examples_.values()):
        sheet.paste(tile(example.cutout, 117), (index % 2 * 121, 28 + index // 2 * 121))
    sheet.paste(found, (260, 28))
    return sheet


def partly_hidden() -> Image.Image:
    """A juice carton under a package that the demo has not learned."""
    scene = drawings.clutter(300, 400, 5)
    drawings.paste(scene, drawings.objects()["cherry-juice"], (170, 145), 20, 1.05)
    drawings.paste(scene, drawings.product(1), (255, 215), -35, 0.8)
    return Image.fromarray(scene)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        demo.run(folder)
        recognizer = graphrec.load(folder / "model.grec")
        save(banner(recognizer, Image.open(folder / "detections.png")), "demo.png")
        save(show.contact_sheet(recognizer), "examples.png")
        save(recognizer.explain(partly_hidden()).image, "explain.png")


if __name__ == "__main__":
    main()
