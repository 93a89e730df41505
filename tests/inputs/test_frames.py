import os
import sys

import av
import numpy as np
import pillow_heif
import pytest
import tifffile
from clips import write_clip
from PIL import Image

from graphrec import InputError, read_frames
from graphrec.inputs.frames import has_frames
from graphrec.inputs.images import image_size, read_image

BLOTS = np.random.default_rng(0).integers(0, 256, (30, 3, 4, 3), np.uint8)
PAGES = [np.asarray(Image.fromarray(each).resize((96, 64), Image.Resampling.BICUBIC)) for each in BLOTS]
FIRST, SMALL = PAGES[0], PAGES[0][::2, ::2]


def assert_shows(frames, pages, tolerance=15):
    """Two different pages lie about 70 apart."""
    assert len(frames) == len(pages)
    for frame, page in zip(frames, pages, strict=True):
        assert np.abs(frame.picture.pixels - page.astype(int)).mean() <= tolerance


def until_the_fault(path):
    frames = []
    with pytest.raises(InputError, match=rf"{path.name}: .*truncated"):
        frames.extend(read_frames(path))
    return frames


@pytest.mark.parametrize("kind", ["TIFF", "palette TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIF"])
def test_every_page_is_read_and_none_is_taken_for_the_file(tmp_path, kind):
    pillow_heif.register_heif_opener()
    first, *rest = (Image.fromarray(each) for each in PAGES[:3])
    if kind == "palette TIFF":
        first, *rest = (each.quantize() for each in (first, *rest))
    first.save(path := tmp_path / "a", kind.split()[-1], save_all=True, append_images=rest)
    assert has_frames(path)
    assert_shows(list(read_frames(path)), PAGES[:3])
    (last,) = read_frames(path, lambda number: number == 2)
    assert (last.number, last.time) == (2, None)
    assert_shows([last], PAGES[2:3])
    for form in (path, path.read_bytes()):
        with pytest.raises(InputError, match=r"3 pages or frames.*read_frames"):
            read_image(form)


ONE_IMAGE = {
    "thumbnail first": [(SMALL, {"subfiletype": 1}), (FIRST, {})],
    "below its thumbnail": [(SMALL, {"subfiletype": 1, "subifds": 1}), (FIRST, {})],
    "pyramid": [(FIRST, {}), (SMALL, {"subfiletype": 1}), (SMALL[::2, ::2], {"subfiletype": 1})],
    "pyramid below": [(FIRST, {"subifds": 1}), (SMALL, {"subfiletype": 1})],
    "slide": [(FIRST, {"tile": (16, 16)}), (FIRST[::5, ::5], {}), (SMALL, {"tile": (16, 16)})],
    "mask": [(FIRST, {}), (FIRST[..., 0] > 99, {"subfiletype": 4, "photometric": "mask"})],
    "only reduced": [(SMALL, {"subfiletype": 1}), (FIRST, {"subfiletype": 1})],
}


def write_tiff(path, pages):
    with tifffile.TiffWriter(path) as writer:
        for pixels, tags in pages:
            writer.write(pixels, metadata=None, **tags)
    return path


@pytest.mark.parametrize("layout", ONE_IMAGE)
def test_thumbnails_masks_and_levels_are_no_pages(tmp_path, layout):
    path = write_tiff(tmp_path / "a.tif", ONE_IMAGE[layout])
    np.testing.assert_array_equal(read_image(path).pixels, FIRST)
    assert image_size(path) == (96, 64) and not has_frames(path)


def test_pages_are_counted_without_their_thumbnails(tmp_path):
    path = write_tiff(tmp_path / "a.tif", [*ONE_IMAGE["pyramid"], (PAGES[1][::2, ::2], {})])
    assert_shows(frames := list(read_frames(path)), [FIRST, PAGES[1][::2, ::2]], 0)
    assert [frame.number for frame in frames] == [0, 1]


def test_a_phones_second_picture_is_no_page(tmp_path):
    Image.fromarray(FIRST).save(tmp_path / "a", "MPO", save_all=True, append_images=[Image.fromarray(~SMALL)])
    assert_shows(list(read_frames(tmp_path / "a")), [FIRST])
    assert read_image(tmp_path / "a").size == (96, 64) and not has_frames(tmp_path / "a")


def test_no_tiff_loses_pages_silently(tmp_path):
    path = write_tiff(tmp_path / "a.tif", [(page, {}) for page in PAGES[:3]])
    with tifffile.TiffFile(path) as tiff:
        os.truncate(path, tiff.pages[2].offset)
    assert_shows(until_the_fault(path), PAGES[:2], 0)
    tifffile.imwrite(path, np.array(PAGES[:5])[..., 0], imagej=True, truncate=True)
    with pytest.raises(InputError, match="stack without pages"):
        read_image(path)


CLIPS = {
    "a.mp4": {"movflags": "faststart"},
    "pieces.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx-vp9"},
    "a.avi": {"codec": "mpeg4"},
    "a.ts": {},
}


@pytest.mark.parametrize("name", CLIPS)
def test_a_video_gives_the_frames_that_it_has(tmp_path, name):
    path = write_clip(tmp_path / name, PAGES, **CLIPS[name])
    assert_shows(frames := list(read_frames(path)), PAGES)
    assert [(each.number, each.time) for each in frames] == [(n, pytest.approx(n / 10)) for n in range(30)]
    whole = path.read_bytes()
    for share in (0.85, 0.7, 0.6):
        path.write_bytes(whole[: int(share * len(whole))])
        frames = until_the_fault(path)
        assert 5 < len(frames) < 30
        assert_shows(frames, PAGES[: len(frames)])


def test_a_video_that_is_cut_between_two_packets(tmp_path):
    path = write_clip(tmp_path / "a.mp4", PAGES, movflags="faststart")
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    for start in starts[:-6:-1]:
        os.truncate(path, start)
        frames = until_the_fault(path)
        assert_shows(frames, PAGES[: max(len(frames), 20)])


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, -90])
def test_a_video_is_upright_whatever_its_name(tmp_path, turn, mirror):
    stored = np.rot90(FIRST[:, ::-1] if mirror else FIRST, -turn // 90)
    path = write_clip(tmp_path / "a.mov", [stored], turn=turn, mirror=mirror).rename(tmp_path / "bare")
    assert_shows(list(read_frames(path)), [FIRST])


def test_times_are_the_files_own(tmp_path):
    path = write_clip(tmp_path / "a.mkv", PAGES[:4], times=[500, 540, 900, 2000])
    assert [each.time for each in read_frames(path)] == [0, 0.04, 0.4, 1.5]


@pytest.mark.parametrize("name", ["a.avi", "a.h264"])
def test_without_usable_times_the_rate_gives_them(tmp_path, name):
    path = write_clip(tmp_path / name, [np.roll(FIRST, shift, 1) for shift in range(12)])
    assert [each.time for each in read_frames(path)] == [n / 10 for n in range(12)]


def test_what_is_no_video_is_named(tmp_path, monkeypatch):
    whole = write_clip(tmp_path / "whole.mp4", PAGES).read_bytes()
    with pytest.raises(InputError, match=r"this is a video.*read_frames"):
        read_image(whole)
    monkeypatch.chdir(tmp_path)
    for content in (b"", b"notes", whole[: len(whole) // 2], b"ffconcat version 1.0\nfile whole.mp4\n"):
        (tmp_path / "a.mp4").write_bytes(content)
        assert until_the_fault(tmp_path / "a.mp4") == []
    monkeypatch.delitem(sys.modules, "graphrec.inputs.video")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"whole\.mp4.*graphrec\[video\]"):
        next(read_frames("whole.mp4"))
