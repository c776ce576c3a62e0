"""Band-limited Fourier transforms, labels and peaks.

A Gaussian label passes only low frequencies, so a filter needs no others. The transform to that
band is two small matrix products, which read channels-last features as they lie in memory.

A *spectrum* is an (N, band + 1, 2, 2 * band + 1, C) tensor: vertical frequencies 0..band, real
and imaginary parts, horizontal frequencies -band..band, channels. ONNX has no complex numbers. It
has the scale of an unnormalised DFT. A *real spectrum*, such as an energy, has 1 in place of the 2.
Positions and shifts are (x, y), as shares of the crop's side.
"""

from collections.abc import Callable
from math import pi

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.core import kernels


class Transform(nn.Module):
    """From `cells` x `cells` maps to their spectrum, up to `band` cycles a side.

    `window` is the power of a Hann window over the maps. `zoom` gives the spectrum of a crop that
    many times as wide as the maps: the basis is stretched, so nothing is resampled.
    """

    down: Tensor
    across: Tensor
    __call__: Callable[..., Tensor]

    def __init__(
        self,
        cells: int,
        band: int,
        dtype: torch.dtype = torch.float32,
        *,
        window: float = 0.0,
        zoom: float = 1.0,
    ) -> None:
        super().__init__()
        self.cells = cells
        self.band = min(band, (cells - 1) // 2)
        places = ((torch.arange(cells, dtype=torch.float64) + 0.5) / cells - 0.5) / zoom + 0.5
        weights = torch.sin(pi * places).clamp(min=0) ** (2 * window) / zoom
        down, across = _matrices(places - 0.5 / cells, self.band)
        self._keep(dtype, down=down * weights, across=across * weights.repeat(2)[:, None])

    def forward(self, maps: Tensor) -> Tensor:
        """(N, C, cells, cells) maps to their spectrum."""
        count, channels = maps.shape[:2]
        rows = maps.permute(0, 2, 3, 1).reshape(count, self.cells, -1)
        fused = maps.element_size() == 2 and kernels.works(_transform_trial, maps.device)
        whole = self._fused(rows) if fused else self._products(rows)
        return whole.view(count, self.band + 1, 2, -1, channels)

    def _products(self, rows: Tensor) -> Tensor:
        half = self.down.to(rows.dtype).expand(len(rows), -1, -1).bmm(rows)
        half = half.to(self.across.dtype).view(-1, 2 * self.cells, rows.shape[2] // self.cells)
        if rows.shape[2] == self.cells:  # one channel, whose many small products are one large one
            return half[..., 0] @ self.across
        return self.across.T.expand(len(half), -1, -1).bmm(half)

    def _fused(self, rows: Tensor) -> Tensor:
        from ultracker.model.core.kernels.transform import Products

        whole: Tensor = Products.apply(rows, self.down, self.across)
        return whole

    def _keep(self, dtype: torch.dtype, **constants: Tensor) -> None:
        for name, value in constants.items():
            self.register_buffer(name, value.to(dtype).contiguous(), persistent=False)


class Fourier(Transform):
    """The transform without a window, its inverse, and what is done with its spectra."""

    back_down: Tensor
    fine_shifts: Tensor
    fine_down: Tensor
    fine_across: Tensor
    vertical: Tensor
    horizontal: Tensor
    multiplicity: Tensor

    def __init__(self, cells: int, band: int, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(cells, band, dtype)
        vertical, horizontal = _frequencies(self.band)
        # A real map's negative vertical frequencies mirror the positive ones, which count twice.
        multiplicity = 1.0 + (vertical > 0).double()
        back = multiplicity.repeat_interleave(2) / cells**2
        fine_shifts = torch.arange(4.0 * self.band, dtype=torch.float64) / (4 * self.band) - 0.5
        fine_down, fine_across = _matrices(fine_shifts, self.band)
        self._keep(
            dtype,
            back_down=self.down.T * back,
            fine_shifts=fine_shifts,
            fine_down=fine_down.T * back,
            fine_across=fine_across,
            vertical=vertical[:, None, None, None],
            horizontal=horizontal[:, None],
            multiplicity=multiplicity[:, None, None, None],
        )

    def inverse(self, spectrum: Tensor, *, fine: bool = False) -> Tensor:
        """A spectrum to (N, C, cells, cells) maps.

        With `fine`, the maps are sampled 4 * band times a side, with no shift in the middle.
        """
        count, channels = spectrum.shape[0], spectrum.shape[-1]
        down = self.fine_down if fine else self.back_down
        across = self.fine_across if fine else self.across
        parts = spectrum.flatten(2, 3).flatten(0, 1)
        if channels == 1:  # its many small products are one large one
            half = parts[..., 0] @ across.T
        else:
            half = across.expand(len(parts), -1, -1).bmm(parts)
        rows = down.expand(count, -1, -1).bmm(half.view(count, down.shape[1], -1))
        return rows.view(count, len(down), len(down), channels).permute(0, 3, 1, 2)

    def label(self, sigma: Tensor) -> Tensor:
        """The real one-channel spectrum of Gaussians of height 1 at no shift, for (N,) widths."""
        variance = sigma.square().view(-1, 1, 1, 1, 1)
        frequency = self.vertical.square() + self.horizontal.square()
        return 2 * pi * self.cells**2 * variance * torch.exp(-2 * pi**2 * variance * frequency)

    def shifted(self, spectrum: Tensor, shift: Tensor) -> Tensor:
        """A spectrum with its content moved by an (N, 2) shift."""
        x, y = shift.view(-1, 1, 1, 1, 1, 2).unbind(-1)
        angle = -2 * pi * (self.horizontal * x + self.vertical * y)
        return multiply(spectrum, torch.cat([angle.cos(), angle.sin()], -3))

    def at_origin(self, spectrum: Tensor) -> Tensor:
        """The (N,) values of one-channel spectra's maps at no shift."""
        return (spectrum[:, :, :1] * self.multiplicity).sum((1, 2, 3, 4)) / self.cells**2

    def sum_of_squares(self, spectrum: Tensor) -> Tensor:
        """(N,) sums of the squared maps, by Parseval's theorem."""
        return self.at_origin(energy(spectrum))


def _transform_trial(device: torch.device) -> kernels.Comparison:
    transform, rows = Transform(21, 6).to(device), kernels.noise(device, 2, 21, 21 * 32)
    rows.requires_grad_()
    found, expected = transform._fused(rows.half()), transform._products(rows)
    return kernels.with_gradients(found.view_as(expected), expected, [rows])


def _frequencies(band: int) -> tuple[Tensor, Tensor]:
    """The vertical and the horizontal ones."""
    horizontal = torch.arange(-band, band + 1, dtype=torch.float64)
    return horizontal[band:], horizontal


def _matrices(positions: Tensor, band: int) -> tuple[Tensor, Tensor]:
    """Complex products as real ones: (2 * (band + 1), P) and (2 * P, 2 * (2 * band + 1))."""
    vertical, horizontal = _frequencies(band)
    down = torch.view_as_real(torch.exp(-2j * pi * vertical[:, None] * positions))
    across = torch.exp(-2j * pi * positions[:, None] * horizontal)
    return down.mT.flatten(0, 1), torch.view_as_real(torch.cat([across, 1j * across])).mT.flatten(1)


def multiply(spectrum: Tensor, factor: Tensor) -> Tensor:
    """The complex product of two spectra."""
    real, imaginary = factor.chunk(2, -3)
    return (spectrum * real).addcmul(_times_i(spectrum), imaginary)


def conjugate(spectrum: Tensor) -> Tensor:
    """The spectrum of the maps turned by half a circle."""
    real, imaginary = spectrum.chunk(2, -3)
    return torch.cat([real, -imaginary], -3)


def as_complex(real: Tensor) -> Tensor:
    """A real spectrum, with imaginary parts of 0."""
    return functional.pad(real, (0, 0, 0, 0, 0, 1))


def correlate(kernel: Tensor, spectrum: Tensor) -> Tensor:
    """The one-channel spectrum of two spectra's correlation, summed over channels."""
    return torch.cat([_inner(kernel, spectrum), _inner(_times_i(kernel), spectrum)], -3)


def energy(spectrum: Tensor) -> Tensor:
    """The real spectrum of a spectrum's squared magnitude, summed over channels."""
    return _inner(spectrum, spectrum)


def _inner(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-1, keepdim=True).sum(-3, keepdim=True)


def _times_i(spectrum: Tensor) -> Tensor:
    real, imaginary = spectrum.chunk(2, -3)
    return torch.cat([-imaginary, real], -3)
