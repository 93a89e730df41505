"""Writes small videos."""

from fractions import Fraction

import av


def write_clip(path, frames, codec="libx264", turn=None, mirror=False, times=None, **options):
    """At 10 frames a second, or at these times in milliseconds. `turn` is what a player must undo."""
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, 10, {"crf": "12"} if codec == "libx264" else {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if turn is not None:
            stream.set_display_rotation(turn, hflip=mirror)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels.copy(), "rgb24")
            frame.pts = times[number] if times else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
