"""Line plots, as SVG. The same points give the same bytes."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from math import ceil
from statistics import fmean

# x and y, and perhaps the two ends of y's interval.
Point = Sequence[float]

_MOST_POINTS, _MOST_DOTS = 100, 20
_GREY, _BLUE = "#7b7f8a", "#2456d6"


def thinned(curve: Sequence[Point]) -> list[Point]:
    """Each run of neighbours becomes its last step and its mean."""
    size = ceil(len(curve) / _MOST_POINTS) or 1
    runs = (curve[start : start + size] for start in range(0, len(curve), size))
    return [(run[-1][0], fmean(point[1] for point in run)) for run in runs]


def plot_uri(series: Mapping[str, Sequence[Point]], across: str, up: str) -> str:
    """The last series is blue, and any other grey. At least one has a point."""
    from matplotlib import rcParams  # a command that draws nothing has no time for these imports
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layoutloop"})
    figure, drawn = Figure(figsize=(4, 2.8)), {name: line for name, line in series.items() if line}
    axes = figure.add_axes((0.2, 0.17, 0.75, 0.7), xlabel=across, ylabel=up)
    for (name, line), colour in zip(drawn.items(), [*[_GREY] * (len(drawn) - 1), _BLUE], strict=True):
        axes.plot(*zip(*thinned(line), strict=True), ".-" if len(line) < _MOST_DOTS else "-", color=colour, label=name)
        if intervals := [(x, *ends) for x, _, *ends in line if ends]:
            axes.vlines(*zip(*intervals, strict=True), color=colour, linewidth=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    axes.grid(axis="y", color="#e3e5ea")
    if len(series) > 1:
        figure.legend(loc="upper right", ncols=len(drawn), frameon=False)
    figure.savefig(content := BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(content.getvalue()).decode()}"
