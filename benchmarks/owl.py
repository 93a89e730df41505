"""OWL-ViT (Minderer et al., 2022) as a peer: a detector that is told what to find by example pictures."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from transformers import OwlViTForObjectDetection

from graphrec.arrays import Array

from .embeddings import kept
from .measures import overlap
from .peers import Placed, apart


class Proposals(NamedTuple):
    """A row for each patch of an image. A logit is (cosine + shift) * scale."""

    boxes: Array
    shifts: Array
    scales: Array
    embeddings: Array


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


class OwlVit:
    """The network sees each picture once, however many examples there are.

    A box's cosine with a label is halfway between that with its nearest example and that with their mean.
    """

    LEADERS, OVERLAP = 50, 0.3
    NAME, SIDE = "google/owlvit-base-patch32", 768
    MEAN, DEVIATION = np.float32([122.771, 116.746, 104.094]), np.float32([68.501, 66.632, 70.323])

    def __init__(self) -> None:
        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self.network = OwlViTForObjectDetection.from_pretrained(self.NAME).eval()

    def _heads(self, pixels: Array) -> Array:
        """A row for each patch: its box's middle and size, its logit's shift and scale, and its embedding."""
        batch = torch.from_numpy((pixels - self.MEAN) / self.DEVIATION).movedim(2, 0).unsqueeze(0)
        grid, head = self.network.image_embedder(batch)[0], self.network.class_head
        tokens = grid.flatten(1, 2)
        columns = (
            self.network.box_predictor(tokens, grid),
            head.logit_shift(tokens),
            head.elu(head.logit_scale(tokens)) + 1,
            head.dense0(tokens),
        )
        return torch.cat(columns, dim=2)[0].numpy()

    def _proposals(self, image: Array) -> Proposals:
        square = np.asarray(Image.fromarray(image).resize((self.SIDE, self.SIDE), Image.Resampling.BICUBIC))
        middles, sizes, *rest = np.hsplit(kept(self.NAME, self._heads, square), [2, 4, 5, 6])
        corners = np.hstack([middles - sizes / 2, middles + sizes / 2])
        return Proposals(corners * np.tile(image.shape[1::-1], 2) - 0.5, *rest)

    def _query(self, image: Array, mask: Array) -> Array:
        """The authors' rule, in the example's whole photo: of the boxes that fit the object about best,
        the one whose embedding is least like the photo's mean, which stands for background."""
        boxes, _, _, embeddings = self._proposals(image)
        pixels = np.argwhere(mask)[:, ::-1]
        true = (*(pixels.min(axis=0) - 0.5), *(pixels.max(axis=0) + 0.5))
        shares = np.array([overlap(box, true) for box in boxes.tolist()])
        fitting = embeddings[shares >= 0.8 * shares.max()]
        return _unit(fitting[(fitting @ embeddings.mean(axis=0)).argmin()])

    def fit(self, images: Sequence[Array], labels: Sequence[str], masks: Sequence[Array]) -> Self:
        queries = np.stack([self._query(image, mask) for image, mask in zip(images, masks, strict=True)])
        self.queries = {label: queries[np.asarray(labels) == label] for label in sorted(set(labels))}
        return self

    def detect(self, image: Array) -> list[Placed]:
        """The leading boxes, each with its best label, but for those that overlap a better one of it."""
        boxes, shifts, scales, embeddings = self._proposals(image)
        seen = _unit(embeddings)
        cosines = [
            ((seen @ own.T).max(axis=1) + seen @ _unit(own.mean(axis=0))) / 2 for own in self.queries.values()
        ]
        logits = (np.column_stack(cosines) + shifts) * scales
        leaders, found = np.argsort(-logits.max(axis=1))[: self.LEADERS], []
        for column, label in enumerate(self.queries):
            rows = leaders[logits[leaders].argmax(axis=1) == column]
            placed = (Placed(label, float(logits[row, column]), tuple(boxes[row].tolist())) for row in rows)
            found += apart(placed, self.OVERLAP)
        return found
