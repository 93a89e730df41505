import io
import os
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from graphrec.errors import InputError
from graphrec.inputs.images import BACKDROP, image_size, is_one_image, read_image
from graphrec.inputs.masks import read_mask

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (21, 34, 3), np.uint8)
GREY = RGB[..., 0].copy()
FEW = RNG.integers(0, 256, (16, 3), np.uint8)[RNG.integers(0, 16, GREY.shape)]
SMOOTH = np.asarray(Image.fromarray(RGB[:4, :6]).resize((203, 131), Image.Resampling.BICUBIC))
INSIDE = np.zeros(GREY.shape, bool)
INSIDE[4:15, 6:30] = True
ALPHA = INSIDE * np.uint8(255)


def assert_reads(image, expected):
    picture = read_image(image)
    assert picture.pixels.dtype == np.uint8 and picture.pixels.flags.c_contiguous
    np.testing.assert_array_equal(picture.pixels, np.atleast_3d(expected))
    assert picture.size == expected.shape[1::-1]
    return picture


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP", "BMP", "DIB", "PPM", "GIF"])
@pytest.mark.parametrize("name", ["a.JPG", "bare", "größe 写真.png"])
@pytest.mark.parametrize("clean", [FEW, GREY], ids=["colour", "grey"])
def test_formats_whatever_the_name(tmp_path, kind, name, clean):
    Image.fromarray(clean).save(tmp_path / name, kind, lossless=True)
    picture = assert_reads(tmp_path / name, clean)
    assert picture.source == str(tmp_path / name) and picture.alpha is None


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [("JPEG", "RGB", {}), ("JPEG", "RGB", {"progressive": True}), ("JPEG", "CMYK", {}), ("AVIF", "RGB", {})],
)
def test_lossy_formats(tmp_path, kind, mode, options):
    Image.fromarray(SMOOTH).convert(mode).save(tmp_path / "a", kind, quality=95, **options)
    assert np.abs(read_image(tmp_path / "a").pixels - SMOOTH.astype(int)).mean() < 2


def test_heic_is_upright_or_names_its_extra(tmp_path, monkeypatch):
    stored = pillow_heif.from_pillow(Image.fromarray(np.rot90(SMOOTH)))
    stored.save(tmp_path / "a.HEIC", quality=95, exif=oriented(6).tobytes())
    assert np.abs(read_image(tmp_path / "a.HEIC").pixels - SMOOTH.astype(int)).mean() < 3
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"a\.HEIC.*graphrec\[heic\]"):
        read_image(tmp_path / "a.HEIC")


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(
    ("kind", "mode"), [("JPEG", "RGB"), ("PNG", "P"), ("WEBP", "RGB"), ("TIFF", "RGB"), ("TIFF", "P")]
)
def test_orientations(tmp_path, orientation, kind, mode):
    path = tmp_path / "a"
    Image.fromarray(FEW).convert(mode).save(path, kind, exif=oriented(orientation))
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        upright = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    assert upright.shape[:2] == (GREY.T.shape if 5 <= orientation <= 8 else GREY.shape)
    assert image_size(path) == assert_reads(path, upright).size
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        assert_reads(image, upright)
        assert_reads(image, upright)


def test_orientation_of_a_deep_file(tmp_path):
    png = imagecodecs.png_encode(np.rot90(RGB).copy() * np.uint16(4))
    (tmp_path / "a").write_bytes(png[:-12] + chunk(b"eXIf", oriented(6).tobytes()[6:]) + png[-12:])
    assert image_size(tmp_path / "a") == assert_reads(tmp_path / "a", RGB).size


def test_damaged_exif_is_ignored(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert_reads(tmp_path / "a.png", RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("allowed", "factor"), [(0.5, 1), (1.9, 1), (2, 2), (7.9, 4), (np.inf, 8)])
def test_reduced_jpeg_keeps_full_size_coordinates(tmp_path, orientation, allowed, factor):
    y, x = np.mgrid[:131, :203]
    spot = 255 * np.exp(-((x - 70) ** 2 + (y - 50) ** 2) / 300)
    Image.fromarray(spot.astype(np.uint8)).save(tmp_path / "a.jpg", quality=100, exif=oriented(orientation))
    asked = []
    full = read_image(tmp_path / "a.jpg")
    small = read_image(tmp_path / "a.jpg", lambda size: asked.append(size) or allowed)

    def centroid(picture):
        weights = picture.pixels[..., 0].astype(float)
        rows, columns = np.indices(weights.shape)
        return picture.matrix @ [np.average(columns, weights=weights), np.average(rows, weights=weights), 1]

    assert asked == [full.size] == [small.size]
    assert small.pixels.shape[1] == -(-full.size[0] // factor)
    np.testing.assert_allclose(centroid(small), centroid(full), atol=0.1)


@pytest.mark.parametrize("clean", [RGB, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("white", [255, 1020, 1023, 4080, 4095, 16383, 65280, 65535])
@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
def test_sixteen_bit_files(tmp_path, clean, white, suffix):
    deep = np.rint(clean * (white / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep[..., ::-1] if deep.ndim == 3 else deep)
    assert_reads(tmp_path / f"a.{suffix}", clean)
    assert_reads(deep, clean)


def test_ppm_with_a_stated_depth(tmp_path):
    (tmp_path / "a.ppm").write_bytes(
        b"P6\n34 21\n4095\n" + (RGB // 8 * np.uint16(16)).astype(">u2").tobytes()
    )
    assert_reads(tmp_path / "a.ppm", RGB // 8)


def test_a_dark_widened_picture_stays_dark():
    assert_reads(RGB // 20 * np.uint16(257), RGB // 20)


@pytest.mark.parametrize("clean", [RGB, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("white", [1, 255])
def test_float_tiff(tmp_path, clean, dtype, white):
    values, photometric = (clean / 255 * white).astype(dtype), "rgb" if clean.ndim == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", values, photometric=photometric, compression="lzw")
    assert_reads(tmp_path / "a.tif", clean)


def test_other_tiffs(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate", bigtiff=True)
    assert_reads(path, RGB)
    tifffile.imwrite(path, 255 - GREY, photometric="miniswhite", byteorder=">", tile=(16, 16))
    assert_reads(path, GREY)
    Image.fromarray(RGB).convert("CMYK").save(path)
    assert_reads(path, RGB)
    Image.fromarray(INSIDE).save(path, compression="group4")
    assert_reads(path, ALPHA)


def test_one_bit(tmp_path):
    Image.fromarray(INSIDE).save(tmp_path / "a.png")
    assert_reads(tmp_path / "a.png", ALPHA)


@pytest.mark.parametrize("clean", [RGB, GREY[..., None]], ids=["colour", "grey"])
@pytest.mark.parametrize("hidden", [0, 255])
def test_alpha_hides_what_is_under_it(tmp_path, clean, hidden):
    expected = np.where(INSIDE[..., None], clean, BACKDROP)
    layers = np.dstack([np.where(INSIDE[..., None], clean, hidden), ALPHA])
    twelve_bits = np.where(INSIDE[..., None], clean * np.uint16(16), hidden * 257)
    Image.fromarray(layers).save(tmp_path / "8.png")
    Image.fromarray(layers).save(tmp_path / "8.tif")
    (tmp_path / "16.png").write_bytes(
        imagecodecs.png_encode(np.dstack([twelve_bits, ALPHA * np.uint16(257)]))
    )
    for form in (layers, layers / 255, Image.fromarray(layers), *tmp_path.iterdir()):
        np.testing.assert_array_equal(assert_reads(form, expected).alpha, INSIDE)


def test_a_grey_cut_out_keeps_its_outline():
    assert_reads(np.dstack([np.full_like(GREY, BACKDROP), ALPHA]), INSIDE * BACKDROP)


def test_partial_and_premultiplied_alpha(tmp_path):
    picture = read_image(np.array([[[200, 255], [200, 128], [200, 127], [200, 0]]], np.uint8))
    assert picture.pixels.ravel().tolist() == [200, 164, 164, BACKDROP]
    assert picture.alpha.tolist() == [[True, True, False, False]]
    assert assert_reads(np.dstack([RGB, np.full_like(GREY, 255)]), RGB).alpha is None
    premultiplied = np.array([[[200, 200, 200, 255], [40, 40, 40, 51]]], np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert read_image(tmp_path / "a.tif").pixels.ravel().tolist() == [200, 142]


@pytest.mark.parametrize("form", ["grey", "colour", "palette", "gif", "deep grey", "deep colour"])
def test_transparency_by_key(tmp_path, form):
    clean = np.atleast_3d(GREY if "grey" in form else FEW) | 1
    keyed = np.where(INSIDE[..., None], clean, 0)
    path = tmp_path / "a"
    if "deep" in form:
        png = imagecodecs.png_encode(keyed.squeeze() * np.uint16(257))
        path.write_bytes(png[:33] + chunk(b"tRNS", bytes(2 * clean.shape[2])) + png[33:])
    elif form in ("palette", "gif"):
        image = Image.fromarray(keyed).quantize()
        image.save(path, "GIF" if form == "gif" else "PNG", transparency=image.getpixel((0, 0)))
    else:
        Image.fromarray(keyed.squeeze()).save(path, "PNG", transparency=0 if form == "grey" else (0, 0, 0))
    picture = assert_reads(path, np.where(INSIDE[..., None], clean, BACKDROP))
    np.testing.assert_array_equal(picture.alpha, INSIDE)


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i4", ">i8", "u8", "f2", "f4", ">f4", "f8"])
@pytest.mark.parametrize("layout", ["plain", "fortran", "bgr", "strided"])
def test_arrays_of_any_type_and_layout(dtype, layout):
    values = (RGB / 255 if "f" in dtype else RGB).astype(dtype)
    values = {
        "plain": values,
        "fortran": np.asfortranarray(values),
        "bgr": values[..., ::-1].copy()[..., ::-1],
        "strided": values.repeat(2, axis=1)[:, ::2],
    }[layout]
    values.flags.writeable = False
    assert_reads(values, RGB)


def test_bytes_pass_through_and_grey_has_one_channel():
    assert np.shares_memory(read_image(RGB).pixels, RGB)
    assert np.shares_memory(read_image(GREY).pixels, GREY)
    assert_reads(INSIDE, ALPHA)
    nearly = np.dstack([GREY] * 3)
    assert_reads(nearly, GREY)
    nearly[-1, -2, 2] ^= 1
    assert_reads(nearly, nearly)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9, 4), np.inf), "infinite"),
        (RGB.astype(float), "divide by 255"),
        (RGB / 127.5 - 1, "from 0 to 1"),
        (GREY.astype(int) - 128, "no brightnesses"),
        (np.zeros(9), "shape"),
        (np.zeros((3, 9, 9)), "channels last"),
        (np.zeros((2, 9, 9, 3)), "shape"),
        (np.zeros((0, 9)), "no pixels"),
        (np.zeros((9, 9), complex), "complex"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "200 megapixels"),
        (None, "not None"),
        (b"\x89PNG", "damaged"),
        ([[1, 2], [3]], "cannot be made into an array"),
    ],
)
def test_bad_arrays(value, message):
    with pytest.raises(InputError, match=message):
        read_image(value)


def test_bad_files_are_named(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.jpg").write_text("<html>")
    (tmp_path / "folder.png").mkdir()
    os.mkfifo(tmp_path / "pipe.png")
    for kind in ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "PPM", "GIF"):
        path = tmp_path / f"half.{kind}"
        Image.fromarray(SMOOTH).save(path, kind)
        os.truncate(path, path.stat().st_size // 2)
    for compression in ("lzw", "zlib", "jpeg", "packbits"):
        path = tmp_path / f"{compression}.tif"
        tifffile.imwrite(
            path, SMOOTH[..., 0], compression=compression, rowsperstrip=16 if compression == "lzw" else 999
        )
        os.truncate(path, path.stat().st_size * 3 // 4)
    path = tmp_path / "deep.png"
    path.write_bytes(imagecodecs.png_encode(SMOOTH * np.uint16(16))[:-2000])
    for path in [*tmp_path.iterdir(), tmp_path / "missing.png"]:
        with pytest.raises(InputError, match=path.name):
            pytest.fail(f"{read_image(path).source} was read")


def test_a_path_is_never_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(RGB).save("a.png")
    with pytest.raises(InputError, match="not URLs"):
        read_image((tmp_path / "a.png").as_uri())
    Image.fromarray(RGB).save("imageio:chelsea.png")
    assert_reads("imageio:chelsea.png", RGB)


def test_the_limit_is_read_from_the_header(tmp_path):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 20_001, 10_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    tifffile.imwrite(tmp_path / "a.tif", shape=(10_000, 20_001), dtype="u1")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"20001 x 10000 .* 200 megapixels"):
            read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", [10, 500], ids=["refusing", "warning"])
@pytest.mark.parametrize(
    ("kind", "mode"),
    [*((kind, "RGB") for kind in ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP", "AVIF")), ("TIFF", "P")],
)
def test_pillows_lower_limit_applies_only_to_other_callers(tmp_path, monkeypatch, kind, mode, limit):
    Image.fromarray(RGB).convert(mode).save(tmp_path / "a", kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    assert read_image(tmp_path / "a").size == image_size(tmp_path / "a") == (34, 21)
    assert limit == Image.MAX_IMAGE_PIXELS
    with pytest.raises((Image.DecompressionBombError, Image.DecompressionBombWarning)):
        Image.open(tmp_path / "a")


def test_other_threads_keep_pillows_limit_while_we_decode(monkeypatch):
    Image.fromarray(RGB).save(file := io.BytesIO(), "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    asked = []

    def reduction(size):
        with ThreadPoolExecutor(1) as pool, pytest.raises(Image.DecompressionBombError):
            pool.submit(Image.fromarray(RGB).crop, (0, 0, 30, 20)).result()
        asked.append(size)
        return 1

    read_image(file.getvalue(), reduction)
    assert asked == [(34, 21)] and Image._decompression_bomb_check.__module__ == "PIL.Image"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")),
        ("JPEG", "RGB", {"progressive": True}),
        *(("WEBP", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)),
        *(("AVIF", mode, {"speed": 10, "subsampling": "4:4:4"}) for mode in ("RGB", "RGBA")),
        *(("TIFF", mode, {}) for mode in ("1", "P", "CMYK")),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ],
)
def test_a_file_past_pillows_limit_reads_as_it_does_within(monkeypatch, kind, mode, options, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tagged = {"exif": exif} if orientation > 1 else {}
    Image.fromarray(SMOOTH).convert(mode).save(file := io.BytesIO(), kind, **options, **tagged)
    within = read_image(file.getvalue(), lambda size: 2)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    past = read_image(file.getvalue(), lambda size: 2)
    assert past.size == within.size and np.array_equal(past.matrix, within.matrix)
    np.testing.assert_allclose(past.pixels, within.pixels, atol=2)


def test_one_image_or_several(tmp_path):
    assert all(map(is_one_image, ["a.png", tmp_path, RGB, GREY, Image.fromarray(RGB), read_image(RGB)]))
    assert not any(map(is_one_image, [[RGB], RGB[None], np.stack([GREY] * 3), np.array(["a.png"]), iter([])]))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("clean", [RGB, GREY[..., None]], ids=["colour", "grey"])
def test_only_a_declared_tiff_channel_is_alpha(tmp_path, clean, planar):
    def written(*extras):
        values = np.dstack([clean, *(values for _, values in extras)])
        tifffile.imwrite(
            tmp_path / "a.tif",
            np.moveaxis(values, 2, 0) if planar else values,
            photometric="rgb" if clean is RGB else "minisblack",
            planarconfig="separate" if planar else "contig",
            extrasamples=[kind for kind, _ in extras],
        )
        return tmp_path / "a.tif"

    spot, alpha = ("unspecified", ~GREY), ("unassalpha", ALPHA)
    assert assert_reads(written(spot), clean).alpha is None
    assert assert_reads(written(spot, spot), clean).alpha is None
    for extras in ((spot, alpha), (alpha, spot)):
        assert_reads(written(*extras), np.where(INSIDE[..., None], clean, BACKDROP))


def test_white_is_zero_comes_before_the_depth(tmp_path):
    path, pale = tmp_path / "a.tif", 255 - GREY // 20
    tifffile.imwrite(path, 65535 - (pale * np.uint16(256) + 99), photometric="miniswhite")
    assert_reads(path, pale)
    tifffile.imwrite(path, 65535 - GREY * np.uint16(16), photometric="miniswhite")
    assert_reads(path, GREY)
    stated = [("MaxSampleValue", "H", 1, 4095)]
    tifffile.imwrite(path, 4095 - GREY * np.uint16(16), photometric="miniswhite", extratags=stated)
    assert_reads(path, GREY)
    tifffile.imwrite(path, 1 - GREY / np.float32(255), photometric="miniswhite")
    assert_reads(path, GREY)
    tifffile.imwrite(path, np.dstack([~GREY, ALPHA]), photometric="miniswhite", extrasamples=["unassalpha"])
    assert_reads(path, np.where(INSIDE, GREY, BACKDROP))


@pytest.mark.parametrize("clean", [RGB, GREY], ids=["colour", "grey"])
def test_an_alpha_of_zero_everywhere_is_unused(tmp_path, clean):
    layers = np.dstack([clean, 0 * GREY])
    Image.fromarray(layers).save(tmp_path / "a.png")
    photometric = "rgb" if clean is RGB else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", layers, photometric=photometric, extrasamples=["assocalpha"])
    for form in (layers, layers / 255, layers * np.uint16(16), *tmp_path.iterdir()):
        assert assert_reads(form, clean).alpha is None
    np.testing.assert_array_equal(read_mask(np.dstack([ALPHA, 0 * GREY]), read_image(RGB)), INSIDE)
    assert not read_mask(np.dstack([0 * GREY + 255, 0 * GREY]), read_image(RGB)).any()


@pytest.mark.parametrize("factor", [1, 4, 16, 64])
@pytest.mark.parametrize("level", [20_000, 65535])
@pytest.mark.parametrize("hot", [np.s_[5, 5], np.s_[::30, ::30], np.s_[:, 7], np.s_[4:7, 4:7]], ids=range(4))
def test_hot_pixels_do_not_decide_the_depth(hot, level, factor):
    frame, expected = SMOOTH * np.uint16(factor), SMOOTH.copy()
    frame[hot], expected[hot] = level, 255
    assert_reads(frame, expected)
    assert_reads(frame[..., 0], expected[..., 0])


def test_a_hot_pixel_in_a_float_or_a_widened_file(tmp_path):
    dark = SMOOTH[..., 0] // 20
    floats, widened = dark / np.float32(255), dark * np.uint16(257)
    floats[5, 5], widened[5, 5], dark[5, 5] = 900, 65500, 255
    tifffile.imwrite(tmp_path / "a.tif", floats)
    assert_reads(tmp_path / "a.tif", dark)
    assert_reads(widened, dark)


def test_a_small_bright_object_does_decide_the_depth():
    frame = SMOOTH[..., 0] * np.uint16(3)
    frame[20:28, 20:28] = 40_000
    assert_reads(frame, frame >> 8)


def wide_gamut(pixels):
    """An sRGB picture in ProPhoto RGB, with that profile."""
    primaries = [0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001]
    profile = imagecodecs.cms_profile("rgb", whitepoint=[0.3457, 0.3585], primaries=primaries, gamma=1.8)
    srgb = ImageCms.createProfile("sRGB")
    return ImageCms.profileToProfile(Image.fromarray(pixels), srgb, io.BytesIO(profile)), profile


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF", "alpha", "deep", "PIL"])
def test_rgb_profiles_are_applied(tmp_path, kind):
    (image, profile), path = wide_gamut(SMOOTH), tmp_path / "a"
    assert np.abs(np.asarray(image) - SMOOTH.astype(int)).mean() > 12
    if kind == "deep":
        tifffile.imwrite(path, np.asarray(image) * np.uint16(257), iccprofile=profile)
    elif kind == "alpha":
        image.putalpha(255)
        image.putpixel((0, 0), (0, 0, 0, 0))
        image.save(path, "PNG", icc_profile=profile)
    elif kind != "PIL":
        full = {"AVIF": "4:4:4", "JPEG": 0}.get(kind)
        options = {"lossless": True} if full is None else {"quality": 100, "subsampling": full}
        image.save(path, kind, icc_profile=profile, **options)
    picture = read_image(image if kind == "PIL" else path, lambda size: 1)
    assert np.abs(picture.pixels - SMOOTH.astype(int)).mean() < 2
    assert (picture.alpha is not None) == (kind == "alpha")


def test_other_profiles(tmp_path):
    path, srgb = tmp_path / "a.png", ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, b"nonsense"):
        for clean in (RGB, GREY):
            Image.fromarray(clean).save(path, icc_profile=profile)
            assert_reads(path, clean)
    linear = imagecodecs.cms_profile("gray", whitepoint=[0.3457, 0.3585], gamma=1.0)
    Image.new("L", (4, 4), 55).save(path, icc_profile=linear)
    assert_reads(path, np.full((4, 4), 128))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "DIB"])
def test_bytes_and_open_files(tmp_path, kind):
    buffer = io.BytesIO()
    Image.fromarray(RGB).save(buffer, kind)
    content = buffer.getvalue()
    (tmp_path / "a").write_bytes(content)
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with (tmp_path / "a").open("rb") as file, os.fdopen(reading, "rb") as pipe:
        for form in (content, bytearray(content), memoryview(content), buffer, buffer, file, pipe):
            assert is_one_image(form) and assert_reads(form, RGB).source is None
        assert (file.tell(), buffer.tell()) == (0, len(content))
    with pytest.raises(InputError, match="closed"):
        read_image(file)
    with (tmp_path / "a").open() as text, pytest.raises(InputError, match='"rb"'):
        read_image(text)


def test_bgr_is_for_arrays_only():
    bgra = np.dstack([RGB[..., ::-1], ALPHA])
    for given, clean in ((RGB[..., ::-1] / 255, RGB), (bgra, np.dstack([RGB, ALPHA])), (GREY, GREY)):
        assert_reads(read_image(given, channels="bgr"), read_image(clean).pixels)
    assert_reads(read_image(Image.fromarray(RGB), channels="bgr"), RGB)
