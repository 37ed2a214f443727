"""An experiment's table and plot, from each variant's figures for each seed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from layoutloop.metrics.statistics import mean_interval
from layoutloop.report.markdown import as_table

Figures = Mapping[str, float | None]
Summary = dict[str, dict[str, dict[str, float | None]]]


def summarise(runs: Mapping[str, Sequence[Figures]]) -> Summary:
    """By variant and measure, the mean over the seeds with its interval. A measure that any run lacks is left out."""
    return {
        variant: {
            name: mean_interval(np.array([seed[name] for seed in seeds]))
            for name in seeds[0]
            if all(seed[name] is not None for others in runs.values() for seed in others)
        }
        for variant, seeds in runs.items()
    }


def _reach(figure: Figures) -> float:
    return (figure["high"] or 0) - (figure["mean"] or 0) if figure["high"] is not None else 0.0


def as_markdown(summary: Summary) -> str:
    def text(figure: Figures) -> str:
        return f"{figure['mean']:.3f}" + f" ± {_reach(figure):.3f}" * (figure["high"] is not None)

    return as_table(
        [{"variant": name, **{key: text(one) for key, one in row.items()}} for name, row in summary.items()]
    )


def plot(summary: Summary, title: str, path: Path) -> None:
    names = list(next(iter(summary.values())))
    figure = Figure(figsize=(2 + 2.3 * len(names), 1.1 + 0.32 * len(summary)), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), sharey=True, squeeze=False)[0], strict=True):
        column = [figures[name] for figures in summary.values()]
        axes.errorbar(
            [one["mean"] for one in column], list(summary), xerr=list(map(_reach, column)), fmt="o", capsize=3
        )
        axes.set_title(name.replace("_", " "), fontsize=10)
        axes.grid(alpha=0.3)
    figure.axes[0].invert_yaxis()
    figure.suptitle(title, fontsize=10)
    figure.savefig(path, dpi=110)
