"""Video files, through imageio's PyAV plugin."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.arrays import check_size
from graphrec.inputs.files import PathLike, open_file, reason

try:
    import imageio.v3 as iio
    from av import FFmpegError
    from imageio.plugins.pyav import PyAVPlugin
except ImportError:
    raise InputError("video needs an extra: pip install 'graphrec[video]'") from None

CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,h264,hevc,mjpeg"
"""FFmpeg also knows playlists, which would make it open other files and addresses."""


class _Clip(PyAVPlugin):
    """The plugin's own frames are bare arrays, with no time and no rotation. This gives PyAV's."""

    is_cut = False

    @property
    def stream(self) -> Any:
        return self._video_stream

    @property
    def rate(self) -> float:
        return float(self.stream.average_rate or self.stream.guessed_rate or 25)

    def time_of(self, frame: Any) -> float | None:
        """None for a raw stream, and for AVI with reordered frames, whose times are in stored order."""
        scrambled = self.stream.container.format.name == "avi" and self.stream.codec_context.has_b_frames
        return None if scrambled else frame.time

    def whole_frames(self) -> Iterator[Any]:
        """Raises at the first packet that is damaged or missing, after all frames that precede it."""
        decoder, last, fault = self.stream.codec_context, None, None
        try:
            for packet in self.stream.container.demux(self.stream):
                if packet.is_corrupt:
                    fault = "a packet is incomplete"
                    break
                for last in packet.decode() if packet.size else ():
                    yield last
        except FFmpegError as error:
            fault = reason(error)
        fault = "it ends early" if self.is_cut else fault
        for frame in decoder.decode(None):
            frame.time_base = self.stream.time_base
            # Frames are stored out of order, so one that the decoder holds back may lie beyond a lost one.
            gap = ((frame.time or 0) - (last.time or 0)) * self.rate if last else 0
            if fault and (frame.is_corrupt or gap > 1.5):
                break
            yield (last := frame)
        if fault:
            raise InputError(f"the video is truncated or damaged ({fault})")


@contextmanager
def _opened(file: BinaryIO) -> Iterator[_Clip]:
    length = file.seek(0, io.SEEK_END)
    is_cut = _stated_length(file, length) > length
    file.seek(0)
    try:
        plugin: Any = _Clip
        with iio.imopen(file, "r", plugin=plugin, container_options={"format_whitelist": CONTAINERS}) as clip:
            if (decoder := clip.stream.codec_context) is None:
                raise InputError("the video's codec is unknown")
            check_size((max(decoder.width, 1), max(decoder.height, 1)))
            clip.is_cut = is_cut
            yield clip
    except (OSError, FFmpegError) as error:
        raise InputError("the video is truncated or damaged, or of a kind that cannot be read") from error


def _stated_length(file: BinaryIO, length: int) -> int:
    """The bytes that a file's container claims. FFmpeg takes a file with fewer to end normally."""
    file.seek(0)
    start = file.read(600)
    if start.startswith(b"RIFF"):  # AVI; all ones if it was written to a pipe
        return int.from_bytes(start[4:8], "little") % 0xFFFFFFFF
    if start.startswith(b"\x1a\x45\xdf\xa3"):  # Matroska's segment; likewise
        header, segment, rest = start.partition(b"\x18\x53\x80\x67")
        width = min(9 - rest[0].bit_length(), 8) if rest else 1
        unknown = (1 << 7 * width) - 1
        return len(header + segment) + width + (int.from_bytes(rest[:width]) & unknown) % unknown
    for packet in (188, 192):  # a transport stream
        if start[packet - 188 :: packet].startswith(b"GGG"):
            return length + -length % packet
    end = file.seek(0)
    while re.fullmatch(rb"(?s)....[a-z]{4}.{8}", box := file.read(16)):  # MP4
        size, long_size = struct.unpack(">I4xQ", box)
        if (size := long_size if size == 1 else size) < 8:
            break
        file.seek(min(end := end + size, length))
    return end


def video_frames(file: BinaryIO, wanted: Callable[[int], bool]) -> Iterator[tuple[int, float, Array]]:
    """The number, the time and the RGB pixels of each wanted frame, as a player shows it."""
    with _opened(file) as clip:
        number, start = -1, 0.0
        for number, frame in enumerate(clip.whole_frames()):
            if (time := clip.time_of(frame)) is None:
                time = number / float(clip.stream.guessed_rate or clip.rate)
            start = start if number else time
            if wanted(number):
                width = round(frame.width * (clip.stream.sample_aspect_ratio or 1))
                check_size((width, frame.height))
                pixels = frame.to_ndarray(format="rgb24", width=width)
                yield number, round(time - start, 6), _upright(pixels, frame)
    if number < 0:
        raise InputError("the video has no frames")


def _upright(pixels: Array, frame: Any) -> Array:
    """The display matrix shows (x, y) at (a x + c y, b x + d y), which covers turns and mirrors."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


class _Writer(PyAVPlugin):
    def __del__(self) -> None:
        """The plugin would close again after a failure, and print a traceback."""


@contextmanager
def video_writer(file: BinaryIO, rate: float, comment: str) -> Iterator[Callable[[Array], None]]:
    """A call that adds an RGB frame to an MP4 file. H.264 needs even sides, so an odd one gains a pixel."""
    options: Any = {"plugin": _Writer, "container": "mp4", "options": {"preset": "veryfast"}}
    with iio.imopen(file, "w", extension=".mp4", **options) as writer:
        writer.container_metadata["comment"] = comment
        writer.init_video_stream("h264", fps=rate, pixel_format="yuv420p")
        yield lambda frame: writer.write_frame(
            np.pad(frame, ((0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)), "edge")
        )


def length_and_rate(path: PathLike) -> tuple[int, float]:
    """About how many frames the header promises, or 0; and how many there are in a second."""
    with suppress(InputError), open_file(path) as file, _opened(file) as clip:
        seconds = (clip.stream.container.duration or 0) / 1e6
        return clip.stream.frames or round(seconds * clip.rate), clip.rate
    return 0, 25.0
