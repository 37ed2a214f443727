"""The run in the terminal: a line for each stage, which in a real terminal moves while the stage runs."""

import re
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from layoutloop.store.atomic import read_json, write_json

WARNING_PREFIX = "warning: "

_BAR, _QUIET_SECONDS = 20, 30
_PROGRESS = re.compile(r"\w+ (\d+) of (\d+), (?:loss (-?\d+\.\d+), )?(?:.*, )?(\d+) s left")


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    loss: float | None
    seconds_left: int

    @property
    def share(self) -> float:
        return min(self.done / max(self.total, 1), 1)


def progress_in(line: str) -> Progress | None:
    """What a line of a stage's output says of its progress."""
    if not (match := _PROGRESS.fullmatch(line)):
        return None
    return Progress(int(match[1]), int(match[2]), float(match[3]) if match[3] else None, int(match[4]))


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 5400
        else f"{seconds / 3600:.1f} h"
    )


@dataclass
class _Running:
    started: float = field(default_factory=time.monotonic)
    printed: float = field(default_factory=time.monotonic)
    share: float | None = None
    ends: float | None = None


class ProgressDisplay:
    """A stage that reports no progress is expected to take as long as the last time, which `timings` keeps."""

    def __init__(self, stages: list[str], timings: Path, console: Console | None = None) -> None:
        self.width, self.total, self.finished, self.timings = max(map(len, stages)), len(stages), 0, timings
        self.last_seconds: dict[str, float] = read_json(timings) if timings.exists() else {}
        self.running: dict[str, _Running] = {}
        self.console, self.lock = console or Console(stderr=True), threading.Lock()
        self.live = Live(console=self.console, get_renderable=self._moving_lines, transient=True, refresh_per_second=1)

    def __enter__(self) -> Self:
        if self.console.is_terminal:
            self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()

    def start(self, stage: str) -> None:
        expected = self.last_seconds.get(stage)
        self.running[stage] = _Running(ends=None if expected is None else time.monotonic() + expected)
        if not self.console.is_terminal:
            self.say(stage, "started" + ("" if expected is None else f", about {duration(expected)} left"))

    def advance(self, stage: str, share: float, seconds_left: float) -> None:
        progress, now = self.running[stage], time.monotonic()
        progress.share, progress.ends = share, now + seconds_left
        if not self.console.is_terminal and now - progress.printed >= _QUIET_SECONDS:
            progress.printed = now
            self.say(stage, f"{share:.0%}, {duration(seconds_left)} left")

    def finish(self, stage: str, outcome: str, *, ran: bool = False) -> None:
        with self.lock:
            progress, self.finished = self.running.pop(stage, None), self.finished + 1
            if ran and progress:
                self.last_seconds[stage] = seconds = time.monotonic() - progress.started
                write_json(self.timings, self.last_seconds)
                outcome += f" in {duration(seconds)}"
        self.say(stage, outcome)

    def say(self, stage: str, line: str) -> None:
        self.console.print(Text(f"{stage:<{self.width}}  {line}"), soft_wrap=True)

    def _moving_lines(self) -> Group:
        lines, now = [], time.monotonic()
        for stage, progress in list(self.running.items()):
            elapsed, left = now - progress.started, (progress.ends or now) - now
            share = progress.share if progress.share is not None else elapsed / (elapsed + left) if left > 0 else None
            bar = "running" if share is None else f"{'━' * round(_BAR * share):·<{_BAR}} {share:4.0%}"
            timing = f"{duration(left)} left" if left > 0 else f"{duration(elapsed)} so far"
            lines.append(Text(f"{stage:<{self.width}}  {bar}  {timing}", style="bold", no_wrap=True))
        return Group(*lines, Text(f"{self.finished} of {self.total} stages", style="dim"))
