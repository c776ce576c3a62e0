"""Band-limited Fourier transforms, labels and peaks.

A Gaussian label passes only low frequencies, so a filter needs no others. The transform to that
band is two small matrix products, which read channels-last features as they lie in memory.

A *spectrum* is a complex (N, band + 1, C, 2 * band + 1) tensor: vertical frequencies 0..band,
channels, horizontal frequencies -band..band. It has the scale of an unnormalised DFT. Positions
and shifts are (x, y), as shares of the crop's side.
"""

from functools import cache
from math import pi

import torch
from torch import Tensor, nn

from ultracker.model import kernels


class Transform(nn.Module):
    """From `cells` x `cells` maps to their spectrum, up to `band` cycles a side.

    `window` is the power of a Hann window over the maps. `zoom` gives the spectrum of a crop that
    many times as wide as the maps: the basis is stretched, so nothing is resampled.
    """

    down: Tensor
    across: Tensor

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
        if maps.element_size() == 2 and kernels.usable(maps.device):
            from ultracker.model.kernels.transform import Products

            whole = Products.apply(rows, self.down, self.across)  # type: ignore[no-untyped-call]
        else:
            half = self.down.to(rows.dtype).expand(count, -1, -1).bmm(rows)
            half = half.to(self.across.dtype).view(-1, 2 * self.cells, channels)
            whole = half.mT.bmm(self.across.expand(len(half), -1, -1))
        return torch.view_as_complex(whole.view(count, self.band + 1, channels, -1, 2))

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
            vertical=vertical[:, None, None],
            horizontal=horizontal,
            multiplicity=multiplicity[:, None, None],
        )

    def inverse(self, spectrum: Tensor, *, fine: bool = False) -> Tensor:
        """A spectrum to (N, C, cells, cells) maps.

        With `fine`, the maps are sampled 4 * band times a side, with no shift in the middle.
        """
        count, _, channels, _ = spectrum.shape
        down = self.fine_down if fine else self.back_down
        across = self.fine_across if fine else self.across
        parts = torch.view_as_real(spectrum).flatten(3).flatten(0, 1)
        # One channel needs no transposing, so its many small products are one large one.
        half = parts @ across.T if channels == 1 else across.expand(len(parts), -1, -1) @ parts.mT
        rows = down.expand(count, -1, -1).bmm(half.view(count, down.shape[1], -1))
        return rows.view(count, len(down), len(down), channels).permute(0, 3, 1, 2)

    def label(self, sigma: Tensor) -> Tensor:
        """The real one-channel spectrum of Gaussians of height 1 at no shift, for (N,) widths."""
        variance = sigma.square()[:, None, None, None]
        frequency = self.vertical.square() + self.horizontal.square()
        return 2 * pi * self.cells**2 * variance * torch.exp(-2 * pi**2 * variance * frequency)

    def shifted(self, spectrum: Tensor, shift: Tensor) -> Tensor:
        """A spectrum with its content moved by an (N, 2) shift."""
        x, y = shift[:, None, None, None].unbind(-1)
        angle = -2 * pi * (self.horizontal * x + self.vertical * y)
        return spectrum * torch.complex(angle.cos(), angle.sin())

    def at_origin(self, spectrum: Tensor) -> Tensor:
        """The (N,) values of one-channel spectra's maps at no shift."""
        return (spectrum.real * self.multiplicity).sum((1, 2, 3)) / self.cells**2

    def sum_of_squares(self, spectrum: Tensor) -> Tensor:
        """(N,) sums of the squared maps, by Parseval's theorem."""
        return self.at_origin(energy(spectrum))


def _frequencies(band: int) -> tuple[Tensor, Tensor]:
    """The vertical and the horizontal ones."""
    horizontal = torch.arange(-band, band + 1, dtype=torch.float64)
    return horizontal[band:], horizontal


def _matrices(positions: Tensor, band: int) -> tuple[Tensor, Tensor]:
    """Complex products as real ones: (2 * (band + 1), P) and (2 * P, 2 * (2 * band + 1))."""
    vertical, horizontal = _frequencies(band)
    down = torch.view_as_real(torch.exp(-2j * pi * vertical[:, None] * positions))
    across = torch.exp(-2j * pi * positions[:, None] * horizontal)
    return down.mT.flatten(0, 1), torch.view_as_real(torch.cat([across, 1j * across])).flatten(1)


def correlate(kernel: Tensor, spectrum: Tensor) -> Tensor:
    """The one-channel spectrum of two spectra's correlation, summed over channels."""
    return (kernel.conj() * spectrum).sum(-2, keepdim=True)


def energy(spectrum: Tensor) -> Tensor:
    """A spectrum's squared magnitude, summed over channels."""
    parts = torch.view_as_real(spectrum).square().sum(-3, keepdim=True)
    return parts[..., 0] + parts[..., 1]


def find_peaks(responses: Tensor) -> tuple[Tensor, Tensor]:
    """The (N,) heights and (N, 2) shifts of the peaks of (N, S, S) fine responses."""
    shifts, neighbours = _cells(responses.shape[-1], responses.device)
    flat = responses.flatten(1)
    height, index = flat.max(1)
    before, after = flat.gather(1, neighbours[index]).chunk(2, 1)
    refinement = vertex(before, height[:, None], after)
    return height, shifts[index].add(refinement, alpha=1 / responses.shape[-1])


@cache
def _cells(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each cell's (x, y) shift, and the cells to its left, above, to its right and below it."""
    index = torch.arange(side * side, device=device).view(side, side)
    shifts = torch.stack([index % side, index // side], -1) / side - 0.5
    neighbours = torch.stack([index.roll(step, axis) for step in (1, -1) for axis in (1, 0)], -1)
    return shifts.flatten(0, 1), neighbours.flatten(0, 1)


def vertex(before: Tensor, peak: Tensor, after: Tensor) -> Tensor:
    """Where the parabola through three neighbouring samples peaks, in steps from the middle one."""
    return (after - before) / (4 * peak).sub(before + after, alpha=2).clamp(min=1e-12)
