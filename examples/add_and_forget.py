"""Keep a model up to date as a range of products changes, without learning it all again."""

import graphrec
from graphrec.demo import drawings

pictures = drawings.objects()
shelf, _ = drawings.scene(seed=2, count=2, things={name: pictures[name] for name in ("coffee", "mint-tea")})


def on_shelf(recognizer):
    return sorted(each.label for each in recognizer.detect(shelf))


graphrec.Recognizer().fit([pictures["coffee"]], ["coffee"]).save("range.grec")
recognizer = graphrec.load("range.grec")
print("At first:", on_shelf(recognizer))
print("With tea added:", on_shelf(recognizer.partial_fit([pictures["mint-tea"]], ["mint-tea"])))
print("With coffee forgotten:", on_shelf(recognizer.forget("coffee")))
recognizer.save("range.grec")
assert on_shelf(graphrec.load("range.grec")) == ["mint-tea"]
