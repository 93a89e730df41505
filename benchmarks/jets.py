"""Jets on the 10 px grid beside BLAS, SciPy's FFT and OpenCV's separable filters, on one thread.

All peers get their filters ready-made. BLAS computes only the grid's outputs, as graphrec does. The other
two compute whole planes, a hundred times as many outputs, which is all that they offer.
The time of a linear filter does not depend on the picture, so the input is noise.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

import graphrec
from graphrec.api.gabor import GaborBank
from graphrec.arrays import Array
from graphrec_ext import simd

from .compare import isolated, parser_of, print_head, print_row
from .limits import Kernel, Meter, seconds

BANK, PAD, GRID = GaborBank(), 96, np.s_[4::10, 4::10]


def products(jets: Array, bank: GaborBank, grey: Array, *grid: object) -> float:
    """What the kernel multiplies for a grid: 9 per tap and pixel of its rows, 32 per tap and node."""
    taps = (np.ceil(bank.reach * bank.sigma / bank.wave_numbers - 1e-9) + 1).sum()
    return float(taps * len(jets) * (9 * grey.shape[1] + 32 * jets.shape[1]))


JETS = Kernel("jets", GaborBank, "grid", "float products", products)


def fft_peer(shape: tuple[int, ...]) -> Callable[[Array], Array]:
    """One forward and 40 inverse transforms in single precision. The image wraps round."""
    w = np.stack(np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in shape[::-1])), axis=-1)
    spectra = np.empty((len(BANK), *shape), np.float32)
    for spectrum, k in zip(spectra, BANK.wave_vectors, strict=True):
        wave, blur = (np.exp(-(BANK.sigma**2) * (v * v).sum(axis=2) / (2 * k @ k)) for v in (w - k, w))
        spectrum[:] = wave - np.exp(-(BANK.sigma**2) / 2) * blur
    spectra[np.abs(spectra) < 1e-20] = 0  # denormal numbers would slow the peer down
    return lambda grey: np.moveaxis(scipy.fft.ifft2(scipy.fft.fft2(grey) * spectra, overwrite_x=True), 0, 2)


def _waves() -> list[Array]:
    """For each scale, float32 (5 directions, across or down, real or imaginary, taps), for correlation.

    The other three directions mirror these. The DC term, 3e-9, is left out.
    """
    scales = []
    for vectors, k in zip(BANK.wave_vectors.reshape(BANK.scales, 8, 2), BANK.wave_numbers, strict=True):
        radius = np.ceil(BANK.reach * BANK.sigma / k - 1e-9)
        offsets = np.arange(-radius, radius + 1)
        envelope = cv2.getGaussianKernel(len(offsets), BANK.sigma / k).ravel()
        waves = envelope * np.exp(-1j * vectors[:5, :, None] * offsets)
        scales.append(np.stack([waves.real, waves.imag], axis=2).astype(np.float32))
    return scales


def _mirrored(out: Array, direction: int, cc: Any, cs: Any, sc: Any, ss: Any) -> None:
    """Four real responses (cosine or sine across, then down) give a direction and its mirror image."""
    out.real[..., -direction], out.imag[..., -direction] = cc + ss, cs - sc
    out.real[..., direction], out.imag[..., direction] = cc - ss, cs + sc


def opencv_peer() -> Callable[[Array], Array]:
    """Separable filters over the whole image."""
    waves = _waves()

    def jets(grey: Array) -> Array:
        def real(across: Array, down: Array) -> Array | int:
            if min(np.abs(across).max(), np.abs(down).max()) < 1e-9:
                return 0
            return cv2.sepFilter2D(grey, -1, across, down, borderType=cv2.BORDER_REPLICATE)[GRID]

        result = np.empty((*grey[GRID].shape, BANK.scales, 8), np.complex64)
        for scale, taps in enumerate(waves):
            for direction, (across, down) in enumerate(taps):
                _mirrored(result[:, :, scale], direction, *(real(x, y) for x in across for y in down))
        return result.reshape(*result.shape[:2], -1)

    return jets


def blas_peer() -> Callable[[Array], Array]:
    """Separable filters as matrix products: down the columns at the grid's rows, then across at its nodes.

    BLAS reads the windows in place. One product over whole patches would multiply ten times as much.
    """
    waves = [(taps[:, 1].reshape(10, -1), taps[:, None, 0].mT.copy()) for taps in _waves()]
    widest = waves[-1][0].shape[1] // 2

    def jets(grey: Array) -> Array:
        (rows, columns), padded = grey[GRID].shape, np.pad(grey, widest, "edge")
        result = np.empty((rows, columns, BANK.scales, 8), np.complex64)
        for scale, (down, across) in enumerate(waves):
            taps = down.shape[1]
            spare = slice(widest - taps // 2, taps // 2 - widest or None)
            bands = sliding_window_view(padded[spare, spare], taps, axis=0)[GRID[0]].mT
            lines = np.empty((10, rows, bands.shape[2]), np.float32)
            np.matmul(down, bands, out=lines.swapaxes(0, 1))
            windows = sliding_window_view(lines.reshape(5, 2 * rows, -1), taps, axis=2)[:, :, GRID[1]]
            responses = (windows.swapaxes(1, 2) @ across).reshape(5, columns, 2, rows, 2)
            for direction, (cosine, sine) in enumerate(responses.transpose(0, 4, 2, 3, 1)):
                _mirrored(result[:, :, scale], direction, *cosine, *sine)
        return result.reshape(rows, columns, -1)

    return jets


def table(rounds: int) -> None:
    """Print the median times, and the kernel's rate."""
    cv2.setNumThreads(1)
    rng, meter = np.random.default_rng(0), Meter([JETS])
    print(f"SIMD level: {simd.level()}")
    print_head("Image", "graphrec", "BLAS, the grid only", "SciPy's FFT", "OpenCV's filters", "Largest error")
    for shape in ((128, 128), (480, 640)):
        images = rng.random((rounds, *shape), np.float32)
        padded = np.pad(images[0], PAD, "edge")
        exact = fft_peer(padded.shape)(padded)[PAD:-PAD, PAD:-PAD][GRID]
        systems = graphrec.jets, blas_peer(), fft_peer(shape), opencv_peer()
        errors = [np.abs(f(images[0]) - exact).max() / np.abs(exact).max() for f in systems[:2] + systems[3:]]
        assert max(errors) < 1e-3, "the jets disagree"
        ours, *peers = (np.median([seconds(partial(f, image)) for image in images]) for f in systems)
        cells = (f"{1e3 * peer:.2f} ms ({peer / ours:.1f}x)" for peer in peers)
        print_row(f"{shape[1]} x {shape[0]}", f"{1e3 * ours:.2f} ms", *cells, f"{errors[0]:.0e}")
        with meter.running():
            for image in images:
                graphrec.jets(image)
    print(f"\n{meter.table()}")


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    isolated(table, parser.parse_args().rounds)


if __name__ == "__main__":
    main()
