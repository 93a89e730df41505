"""Uploads and OpenCV's arrays, through every door of the recogniser."""

import io

import numpy as np
import pytest
from PIL import Image

import graphrec
from graphrec import show


def upload(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file


def closing_each(images):
    for image in images:
        with upload(image) as file:
            yield file


@pytest.fixture(scope="module")
def clean(shots):
    images, labels, masks = shots(0)
    recognizer = graphrec.Recognizer().fit(images, labels, masks)
    answers = list(map(recognizer.detect, images))
    assert all(answers)
    return recognizer, images, labels, masks, answers


def test_uploads(clean):
    _, images, labels, masks, answers = clean
    files, contents = list(map(upload, images)), [upload(mask).getvalue() for mask in masks]
    recognizer = graphrec.Recognizer(workers=2).fit(files, labels, contents)
    assert list(recognizer.detect_many(closing_each(images))) == answers
    assert recognizer.predict(files).tolist() == labels
    with pytest.raises(graphrec.InputError, match="got one"):
        recognizer.predict(files[0])


def test_bgr(clean, tmp_path):
    plain, images, labels, masks, answers = clean
    frames = np.array(images)[..., ::-1].copy()
    recognizer = graphrec.Recognizer(channels="bgr", workers=2).fit(frames, labels, masks)
    assert list(recognizer.detect_many(frames)) == answers
    assert list(recognizer.detect_many([Image.fromarray(images[0]), upload(images[1])])) == answers[:2]
    assert show.draw(frames[0], answers[0], "bgr") == show.draw(images[0], answers[0])
    recognizer.save(tmp_path / "model")
    assert graphrec.load(tmp_path / "model").detect(images[0]) == answers[0]
    loaded = graphrec.load(tmp_path / "model", channels="bgr")
    np.testing.assert_array_equal(loaded.label_scores(frames), plain.label_scores(images))
    with pytest.raises(graphrec.SettingError, match="rgb or bgr"):
        graphrec.load(tmp_path / "model", channels="bgra")
