"""The geometry of the pages' line plots, which a template draws as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from statistics import fmean

# x and y, and perhaps the two ends of y's interval.
Point = Sequence[float]

_WIDTH, _HEIGHT = 270, 170
_MOST_TICKS, _MOST_POINTS = 5, 100


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: list[float]

    @classmethod
    def covering(cls, label: str, values: Sequence[float]) -> "Axis":
        """With round ticks."""
        low, high = min(values), max(values)
        if high - low <= 1e-9 * abs(high):
            low, high = min(low, 0), max(high, 0) or 1
        rough = (high - low) / (_MOST_TICKS - 1)
        step = next(
            one * 10.0 ** floor(log10(rough)) for one in (1, 2, 5, 10) if one * 10.0 ** floor(log10(rough)) >= rough
        )
        return cls(label, [step * number for number in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)])

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Plot:
    series: Mapping[str, Sequence[Point]]
    across: Axis
    up: Axis
    width: int = _WIDTH
    height: int = _HEIGHT

    def x(self, value: float) -> float:
        return round(self.width * self.across.share(value), 1)

    def y(self, value: float) -> float:
        return round(self.height * (1 - self.up.share(value)), 1)


def plot(series: Mapping[str, Sequence[Point]], across: str, up: str) -> Plot:
    """At least one series has a point."""
    points = [point for line in series.values() for point in line]
    xs, ys = [point[0] for point in points], [value for point in points for value in point[1:]]
    return Plot({name: line for name, line in series.items() if line}, Axis.covering(across, xs), Axis.covering(up, ys))


def thinned(curve: Sequence[Point]) -> list[Point]:
    """Each run of neighbours becomes its last step and its mean."""
    size = ceil(len(curve) / _MOST_POINTS) or 1
    runs = (curve[start : start + size] for start in range(0, len(curve), size))
    return [(run[-1][0], fmean(point[1] for point in run)) for run in runs]
