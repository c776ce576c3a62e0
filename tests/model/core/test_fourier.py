import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ultracker.model.core.fourier import Fourier, Transform, as_complex
from ultracker.model.core.frames import ticks
from ultracker.model.core.peaks import find_peaks
from ultracker.model.learning.loss import ridge_response
from ultracker.model.methods.paper.network import ResponseNorm


def maps(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def respond(template, search, regulariser):
    fourier = Fourier(template.shape[-1], band=99, dtype=torch.float64)
    label = fourier.label(torch.tensor([0.12], dtype=torch.float64))
    response = ridge_response(fourier(template), fourier(search), label, regulariser)
    return fourier.inverse(response)[0, 0], fourier.inverse(as_complex(label))[0, 0]


@pytest.mark.parametrize("regulariser", [1e-4, 5.0])
def test_the_filter_equals_a_direct_ridge_regression(regulariser):
    template, search = maps(1, 3, 7, 7), maps(1, 3, 7, 7, seed=1)
    response, label = respond(template, search, regulariser)

    def every_shift(features):
        shifts = [(-y, -x) for y in range(7) for x in range(7)]
        return torch.stack([features.roll(shift, (2, 3)).flatten() for shift in shifts])

    samples = every_shift(template)
    gram = samples.T @ samples + regulariser * torch.eye(3 * 49, dtype=torch.float64)
    kernel = torch.linalg.solve(gram, samples.T @ label.flatten())
    torch.testing.assert_close(response.flatten(), every_shift(search) @ kernel, atol=1e-8, rtol=0)


def test_the_filter_passes_gradcheck():
    inputs = maps(1, 2, 5, 5).requires_grad_(), maps(1, 2, 5, 5, seed=1).requires_grad_()
    assert torch.autograd.gradcheck(lambda x, z: respond(x, z, 0.1)[0], inputs)


@pytest.mark.parametrize("cells", [12, 15])
def test_the_spectrum_is_a_band_of_the_dft(cells):
    features = maps(2, 3, cells, cells)
    expected = torch.fft.fft2(features)[:, :, :5, range(-4, 5)]
    expected = torch.view_as_real(expected).permute(0, 2, 4, 3, 1)
    torch.testing.assert_close(Fourier(cells, 4, torch.float64)(features), expected)


@pytest.mark.parametrize("zoom", [0.9, 1.05])
def test_a_zoomed_transform_sees_what_a_wider_crop_would(zoom):
    def blob(width):
        places = ticks(32, "cpu") * width
        return torch.exp(-((places - 0.1) ** 2 + (places[:, None] + 0.05) ** 2) / 0.02)[None, None]

    expected = Transform(32, 10, window=1)(blob(zoom))
    torch.testing.assert_close(
        Transform(32, 10, window=1, zoom=zoom)(blob(1)), expected, atol=0.01, rtol=0
    )
    assert (Transform(32, 10, window=1)(blob(1)) - expected).abs().max() > 1


def test_the_response_normalisation_passes_gradcheck():
    neighbours = ((torch.arange(6)[:, None] - torch.arange(6)).abs() <= 2).double()
    inputs = maps(1, 6, 2, 2).requires_grad_(), neighbours[..., None, None]
    assert torch.autograd.gradcheck(ResponseNorm.apply, inputs)


def test_the_whole_band_keeps_the_maps_and_their_energy():
    fourier, features = Fourier(9, 4, torch.float64), maps(2, 3, 9, 9)
    spectrum = fourier(features)
    torch.testing.assert_close(fourier.inverse(spectrum), features)
    torch.testing.assert_close(fourier.sum_of_squares(spectrum), features.square().sum((1, 2, 3)))


@given(st.floats(-0.45, 0.45), st.floats(-0.45, 0.45))
def test_a_shifted_label_peaks_at_its_shift(x, y):
    fourier, shift = Fourier(125, 20), torch.tensor([[x, y]])
    label = fourier.shifted(as_complex(fourier.label(torch.tensor([0.1 / 3]))), shift)
    height, found = find_peaks(fourier.inverse(label, fine=True)[:, 0])
    assert height.item() == pytest.approx(1, abs=0.04)
    torch.testing.assert_close(found, shift, atol=5e-4, rtol=0)
