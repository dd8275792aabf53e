"""What the noise of one series looks like, learned from the series itself."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# No benchmark repeats better than 0.1% from run to run; this also gives constant series a scale.
LEAST_SIGMA = 1e-3
MAD_TO_SIGMA = 1.4826
QUARTILE_TO_SIGMA = 1.1503
# The prior on noise is Student's t: a wild point then costs little more than a merely odd one.
TAIL_DEGREES = 4
# The prior counts for as much as this many observed residuals.
PRIOR_POINTS = 60
# Residuals are smoothed over this many sigmas to make a density.
BANDWIDTH = 0.5
# With fewer gaps between neighbours, a quarter of them may well be steps.
LEAST_FOR_QUARTILE = 16

# Losses are tabulated over asinh(residual / sigma): fine near zero, and out to a million sigmas.
_CELLS_PER_UNIT = 32
_REACH = 15 * _CELLS_PER_UNIT
_CELLS = np.sinh(np.arange(-_REACH, _REACH + 1) / _CELLS_PER_UNIT)
_PRIOR = 0.375 * (1 + _CELLS**2 / TAIL_DEGREES) ** (-(TAIL_DEGREES + 1) / 2)


@dataclass(frozen=True)
class Noise:
    sigma: float
    # How much one point's error resembles the last one's.
    correlation: float
    _losses: Floats

    @classmethod
    def guess(cls, values: Floats) -> "Noise":
        """From the differences of neighbours, which steps hardly disturb."""
        return cls(max(spread(np.diff(values) / np.sqrt(2)), flicker(values)), 0.0, -np.log(_PRIOR))

    @classmethod
    def learn(cls, residuals: Floats, levels: int, least: float) -> "Noise":
        """From what is left after fitting some levels. A second clock mode or frequent outliers become unsurprising."""
        count = len(residuals)
        sigma = max(spread(residuals * np.sqrt(count / max(count - 2 * levels + 1, 1))), least)
        cells, counts = np.unique(_cell(residuals / sigma), return_counts=True)
        density = (counts @ _kernels()[cells] + PRIOR_POINTS * _PRIOR) / (count + PRIOR_POINTS)
        clipped = np.clip(residuals / sigma, -2, 2)
        clipped -= clipped.mean()
        correlation = clipped[1:] @ clipped[:-1] / max(float(clipped @ clipped), 1)
        return cls(sigma, max(float(correlation), 0.0), -np.log(density))

    def loss(self, residuals: Floats) -> Floats:
        """The negative log likelihood of each residual."""
        return self._losses[_cell(residuals / self.sigma)]

    def inflation(self, count: int) -> float:
        """How much more the mean of that many neighbours varies than that of independent points."""
        rho = self.correlation
        return (1 + rho) / (1 - rho) - 2 * rho * (1 - rho**count) / (count * (1 - rho) ** 2)


def spread(errors: Floats) -> float:
    """A standard deviation about zero that ignores outliers, and is steadier than the MAD that it starts from."""
    sigma = max(MAD_TO_SIGMA * median(np.abs(errors)), LEAST_SIGMA)
    kept = errors[np.abs(errors) < 3 * sigma]
    return max(float(np.sqrt(kept @ kept / len(kept))), LEAST_SIGMA)


def flicker(values: Floats) -> float:
    """A sigma from the upper quartile of the gaps between neighbours.

    A coarse timer or two tight modes leave half of the gaps near zero, which blinds any median.
    """
    gaps = np.sort(np.abs(np.diff(values))) / np.sqrt(2)
    return float(gaps[3 * len(gaps) // 4]) / QUARTILE_TO_SIGMA if len(gaps) >= LEAST_FOR_QUARTILE else 0.0


def median(values: Floats) -> float:
    """Several times faster than numpy's on short arrays."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


@cache
def _kernels() -> Floats:
    """What a residual in each cell adds to the density. A million exponentials are too slow for an import."""
    widths = np.maximum(BANDWIDTH, np.abs(_CELLS) / 8)[:, None]
    return np.exp(-0.5 * ((_CELLS - _CELLS[:, None]) / widths) ** 2) / (widths * np.sqrt(2 * np.pi))


def _cell(scaled: Floats) -> NDArray[np.intp]:
    return np.clip(np.arcsinh(scaled) * _CELLS_PER_UNIT + _REACH + 0.5, 0, 2 * _REACH).astype(np.intp)
