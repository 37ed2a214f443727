"""A training's loss so far, as an SVG picture. Plain text, since it is redrawn while the training runs."""

from base64 import b64encode
from collections.abc import Sequence

_WIDTH, _HEIGHT = 720, 360
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 690, 50, 300
_TICKS = 4


def loss_curve_uri(points: Sequence[tuple[int, float]], steps: int) -> str:
    """`points` are steps with their losses. The horizontal axis spans all `steps` of the training."""
    low, high = min(loss for _, loss in points), max(loss for _, loss in points)
    if low == high:
        low, high = low - 0.5, high + 0.5

    def x(step: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * step / max(steps, 1):.1f}"

    def y(loss: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * (loss - low) / (high - low):.1f}"

    step, loss = points[-1]
    parts = [f'<text x="{_LEFT}" y="28">Loss {loss:.4f} at step {step} of {steps}. Lower is better.</text>']
    for tick in range(_TICKS + 1):
        level, at = low + (high - low) * tick / _TICKS, round(steps * tick / _TICKS)
        parts += [
            f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#ddd"/>',
            f'<text x="{_LEFT - 8}" y="{y(level)}" dy="5" text-anchor="end">{level:.4g}</text>',
            f'<text x="{x(at)}" y="{_BOTTOM + 24}" text-anchor="middle">{at}</text>',
        ]
    line = " ".join(f"{x(at)},{y(value)}" for at, value in points)
    parts += [
        f'<text x="{x(steps / 2)}" y="{_BOTTOM + 48}" text-anchor="middle">step</text>',
        f'<polyline points="{line}" fill="none" stroke="#2563eb" stroke-width="2"/>',
        f'<circle cx="{x(step)}" cy="{y(loss)}" r="4" fill="#2563eb"/>',
    ]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
        f' font-family="sans-serif" font-size="16"><rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
