"""Jets on the 10 px grid beside SciPy's FFT and OpenCV's separable filters, on one thread.

Both peers get their filters ready-made, and compute whole planes, which is all that they offer.
The time of a linear filter does not depend on the picture, so the input is noise.
"""

import argparse
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import scipy.fft

import graphrec
from graphrec.api.gabor import GaborBank
from graphrec.arrays import Array
from graphrec_ext import simd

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


def opencv_peer() -> Callable[[Array], Array]:
    """Four real separable filters give a direction and its mirror image. The DC term, 3e-9, is left out."""
    taps = []
    for k in BANK.wave_vectors.reshape(BANK.scales, 8, 2)[:, :5].reshape(-1, 2):
        deviation = BANK.sigma / np.hypot(*k)
        offsets = np.arange(-np.ceil(4 * deviation), np.ceil(4 * deviation) + 1)
        envelope = cv2.getGaussianKernel(len(offsets), deviation)
        waves = (envelope * np.exp(-1j * np.outer(offsets, k))).T
        taps.append([(np.float32(wave.real), np.float32(wave.imag)) for wave in waves])

    def jets(grey: Array) -> Array:
        def real(across: Array, down: Array) -> Array | int:
            if min(np.abs(across).max(), np.abs(down).max()) < 1e-9:
                return 0
            return cv2.sepFilter2D(grey, -1, across, down, borderType=cv2.BORDER_REPLICATE)[GRID]

        result = np.empty((*grey[GRID].shape, BANK.scales, 8), np.complex64)
        for number, (across, down) in enumerate(taps):
            scale, direction = divmod(number, 5)
            cc, cs, sc, ss = (real(x, y) for x in across for y in down)
            result[..., scale, -direction] = cc + ss + 1j * (cs - sc)
            result[..., scale, direction] = cc - ss + 1j * (cs + sc)
        return result.reshape(*result.shape[:2], -1)

    return jets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    cv2.setNumThreads(1)
    rng, meter = np.random.default_rng(0), Meter([JETS])
    print(f"SIMD level: {simd.level()}\n")
    print("| Image | graphrec | SciPy's FFT | OpenCV's separable filters | Largest error |")
    print("|---" * 5 + "|")
    for shape in ((128, 128), (480, 640)):
        images = rng.random((rounds, *shape), np.float32)
        padded = np.pad(images[0], PAD, "edge")
        exact = fft_peer(padded.shape)(padded)[PAD:-PAD, PAD:-PAD][GRID]
        systems = graphrec.jets, fft_peer(shape), opencv_peer()
        error, peer_error = (np.abs(f(images[0]) - exact).max() / np.abs(exact).max() for f in systems[::2])
        assert max(error, peer_error) < 1e-3, "the jets disagree"
        ours, *peers = np.median([[seconds(partial(f, image)) for f in systems] for image in images], axis=0)
        cells = " | ".join(f"{1e3 * peer:.1f} ms, {peer / ours:.0f}x" for peer in peers)
        print(f"| {shape[1]} x {shape[0]} | {1e3 * ours:.3f} ms | {cells} | {error:.0e} |")
        with meter.running():
            for image in images:
                graphrec.jets(image)
    print(f"\n{meter.table()}")


if __name__ == "__main__":
    main()
