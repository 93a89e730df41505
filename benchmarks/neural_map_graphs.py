"""Either memory behind model graphs, with each kind of feature, on the first fold of COIL-100."""

import argparse
from itertools import islice, product

import graphrec

from .coil_folds import OBJECTS, Fold

MEMORIES = {
    "`vq`, at 0.90 and 0.95": None,
    "`neural-map`": "neural-map",
    "`neural-map`, threshold 0.9": ("neural-map", {"threshold": 0.9}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="all 100 objects, not the first 25")
    parser.add_argument("--workers", type=int)
    options, fold = parser.parse_args(), Fold(0)
    count = len(OBJECTS) if options.full else 25
    examples = {name: column[: len(column) * count // len(OBJECTS)] for name, column in fold.examples.items()}
    tests = [list(islice(fold.singles(cluttered), count * len(fold.tested))) for cluttered in (False, True)]
    print("| Features | Memory | Segmented | Cluttered |\n|---|---|--:|--:|")
    for features, (name, memory) in product(("parquet", "square", "node"), MEMORIES.items()):
        rec = graphrec.Recognizer("model-graph", features=features, memory=memory, workers=options.workers)
        rec.fit(**examples)
        cases = (
            zip(*((each.image, each.views[0][0], each.mask) for each in test), strict=True) for test in tests
        )
        cells = (f"{100 * rec.score(*case):.1f} |" for case in cases)
        print(f"| `{features}` | {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
