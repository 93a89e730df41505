import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.api.gabor import GaborBank, jets, unit_amplitudes
from graphrec.errors import InputError, SettingError


def fft_jets(grey, bank, pad=80):
    """Every pixel's jet, from the filter's definition in the frequency domain."""
    padded = np.pad(grey, pad, "edge")
    wy, wx = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in padded.shape), indexing="ij")
    spectrum, planes = np.fft.fft2(padded), []
    for scale, direction in np.ndindex(bank.scales, bank.directions):
        k, angle = bank.k_max / bank.k_step**scale, np.pi * direction / bank.directions
        sharpness = bank.sigma**2 / (2 * k * k)
        wave = np.exp(-sharpness * ((wx - k * np.cos(angle)) ** 2 + (wy - k * np.sin(angle)) ** 2))
        planes.append(np.fft.ifft2(spectrum * (wave - np.exp(-sharpness * (wx**2 + wy**2 + k * k)))))
    return np.stack(planes, axis=2)[pad:-pad, pad:-pad]


def noise(height, width):
    return np.random.default_rng(height + width).random((height, width), np.float32)


def test_default_jets_agree_with_the_fft(level):
    grey = noise(45, 70)
    exact = fft_jets(grey, GaborBank())[4::10, 4::10]
    got = jets(grey)
    assert got.dtype == np.complex64
    np.testing.assert_allclose(got, exact, rtol=0, atol=1e-3 * np.abs(exact).max())


@given(*(st.integers(1, most) for most in (40, 75, 9, 17)), st.integers(0, 5))
def test_any_size_step_and_number_of_directions(level, height, width, step, directions, offset):
    bank, grey = GaborBank(3.0, 1.0, 1.3, 2, directions, reach=5), noise(height, width)
    exact = fft_jets(grey, bank, 22)[offset::step, offset::step]
    np.testing.assert_allclose(bank.grid(grey, step, offset), exact, rtol=0, atol=1e-5)


def test_points_in_any_order_and_outside_the_image(level):
    bank, grey = GaborBank(scales=2), noise(30, 200)
    points = np.random.default_rng(0).integers(-40, (240, 70), (400, 2))
    everywhere = bank.grid(np.pad(grey, 40, "edge"), 1, 0)
    np.testing.assert_allclose(bank.at(grey, points), everywhere[*(points + 40).T[::-1]], atol=1e-6)
    assert np.abs(bank.at(grey, [(1e30, -1e30)])).max() < 1e-6
    assert bank.at(grey, []).shape == (0, 16)


def test_a_wave_gives_half_its_amplitude_and_its_phase_between_pixels():
    bank, point = GaborBank(), np.array([80.3, 77.6])
    for index in (1, 14, 39):
        k = bank.wave_vectors[index]
        grey = 0.5 + 0.4 * np.cos(np.tensordot(k[::-1], np.mgrid[:160, :160], 1))
        assert jets(grey, points=[point])[0, index] == pytest.approx(0.2 * np.exp(1j * k @ point), abs=1e-4)


def test_a_flat_image_has_no_direction_but_the_faintest_edge_has(level):
    grey = np.ones((40, 40), np.float32)
    amplitudes, alive = unit_amplitudes(jets(grey))
    assert not alive.any() and not amplitudes.any()
    grey[:, 15:] -= 1 / 255
    amplitudes, alive = unit_amplitudes(jets(grey, points=[(14, 20)]))
    assert alive.all() and np.linalg.norm(amplitudes) == pytest.approx(1)


def test_bytes_floats_and_colour_give_the_same_jets():
    rgb = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8)
    expected = jets(rgb / 255 @ [0.299, 0.587, 0.114])
    for form in (rgb, rgb / 255, np.asfortranarray(rgb / 255).astype(">f4")):
        np.testing.assert_allclose(jets(form), expected, atol=1e-6)


@pytest.mark.parametrize(
    "keywords",
    [{"step": 0}, {"step": 2.5}, {"offset": -1}, {"sigma": np.nan}, {"scales": 40}, {"k_max": 4}],
    ids=str,
)
def test_impossible_settings_are_refused_by_name(keywords):
    with pytest.raises(SettingError, match=next(iter(keywords))):
        jets(noise(20, 20), **keywords)


@pytest.mark.parametrize("points", [[1, 2], [(1, 2, 3)], [(np.nan, 0)], "here"])
def test_malformed_points_are_refused(points):
    with pytest.raises(InputError, match="points"):
        jets(noise(20, 20), points=points)
