"""Reads what `dvc repro` and the stage under it print."""

import re
from collections import deque
from dataclasses import dataclass, field

from layoutloop.errors import MESSAGE_PREFIX, WAITING_PREFIX

_PROGRESS = re.compile(r"\w+ (\d+) of (\d+), (?:.*, )?(\d+) s left")
_DVC_ERROR, _STAGE_FAILED = "ERROR: ", ": failed to run: "
_DVC_CHATTER = re.compile(
    r"\s*(To track the changes|git add |To enable auto staging|dvc config core|Use `dvc push`|Running stage|> python"
    r"|(Updating|Generating) lock file|Data and pipelines are up|(Stage )?'.*' (didn't change|is cached)"
    r"|WARNING: 'data/labels' is empty)"
)


@dataclass
class Output:
    """`mistake` is what the user must mend. Without one, a failure may pass."""

    unchanged: bool = False
    mistake: str | None = None
    waiting: list[str] = field(default_factory=list)
    last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=60))

    def take(self, line: str) -> bool:
        """Whether the line belongs in the log, as opposed to DVC's routine or a message that is shown at the end."""
        if _DVC_CHATTER.match(line):
            self.unchanged |= "didn't change" in line
        elif line.startswith(MESSAGE_PREFIX):
            self.mistake = line.removeprefix(MESSAGE_PREFIX)
        elif line.startswith(WAITING_PREFIX):
            self.waiting.append(line)
        elif not line.startswith(_DVC_ERROR):
            self.last_lines.append(line)
            return True
        elif _STAGE_FAILED not in line:
            self.mistake = self.mistake or f"DVC: {line.removeprefix(_DVC_ERROR)}"
        return False


def progress_in(line: str) -> tuple[float, float] | None:
    """The share that is done, and the seconds left."""
    match = _PROGRESS.fullmatch(line)
    return (min(int(match[1]) / max(int(match[2]), 1), 1), int(match[3])) if match else None
