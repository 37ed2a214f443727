"""The outlines of a slide's shapes as SVG paths, which resvg draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image
from resvg_py import svg_to_bytes

from layoutloop.layered.layers import Edges, Size
from layoutloop.layered.slide_fills import DEGREE, WHOLE, name_of

_ROUND_INSET = 1 - math.sqrt(0.5)
_ALIASES = {
    **{"flowChartProcess": "rect", "flowChartAlternateProcess": "roundRect", "flowChartTerminator": "roundRect"},
    **{"flowChartConnector": "ellipse", "flowChartDecision": "diamond", "straightConnector1": "line"},
}
# A star's inner radius, as a share of its width.
_STARS = {4: 0.125, 5: 0.19098, 6: 0.28868, 7: 0.34601, 10: 0.42533}
_TURN = math.radians(1 / DEGREE)
_FORMULAS: dict[str, Callable[..., float]] = {
    "val": lambda x: x,
    "*/": lambda x, y, z: x * y / z if z else 0,
    "+-": lambda x, y, z: x + y - z,
    "+/": lambda x, y, z: (x + y) / z if z else 0,
    "?:": lambda x, y, z: y if x > 0 else z,
    "pin": lambda x, y, z: min(max(y, x), z),
    "sqrt": lambda x: math.sqrt(abs(x)),
    "at2": lambda x, y: math.atan2(y, x) / _TURN,
    "cat2": lambda x, y, z: x * math.cos(math.atan2(z, y)),
    "sat2": lambda x, y, z: x * math.sin(math.atan2(z, y)),
    "cos": lambda x, y: x * math.cos(y * _TURN),
    "sin": lambda x, y: x * math.sin(y * _TURN),
    "tan": lambda x, y: x * math.tan(y * _TURN),
    **{"abs": abs, "max": max, "min": min, "mod": math.hypot},
}
_STEPS = {"moveTo": "M", "lnTo": "L", "quadBezTo": "Q", "cubicBezTo": "C", "close": "Z"}


@dataclass(frozen=True)
class Geometry:
    """In the shape's own pixels. `insets` leave the room for its copy. `style` is None if no style can say it."""

    name: str
    filled: tuple[str, ...]
    stroked: tuple[str, ...]
    insets: Edges = (0, 0, 0, 0)
    style: dict[str, Any] | None = None
    is_known: bool = True

    def mask(self, view: Edges, size: tuple[int, int], stroke: str | None = None) -> Image.Image:
        """Of its inside, or of a line along it that has the SVG attributes `stroke`."""
        paint = 'fill-rule="evenodd"' if stroke is None else f'fill="none" stroke="#000" {stroke}'
        paths = "".join(f'<path d="{path}" {paint}/>' for path in (self.filled if stroke is None else self.stroked))
        window = f'viewBox="{view[0]} {view[1]} {view[2] - view[0]} {view[3] - view[1]}" preserveAspectRatio="none"'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" {window}>{paths}</svg>'
        return Image.open(BytesIO(bytes(svg_to_bytes(svg_string=svg, skip_system_fonts=True)))).getchannel("A")


def geometry_of(element: Any, size: Size, pixels_an_emu: float) -> Geometry:
    """Of an `a:prstGeom` or an `a:custGeom`. A preset that is not known here is a rectangle."""
    if element is not None and name_of(element) == "custGeom":
        return _free_form(element, size, pixels_an_emu)
    preset = "rect" if element is None else element.get("prst")
    guides = () if element is None else element.iterfind(".//{*}gd")
    given = {one.get("name"): float(one.get("fmla").split()[-1]) / WHOLE for one in guides}
    name, (w, h), short = _ALIASES.get(preset, preset), size, min(size)
    if name == "ellipse":
        path, (x, y) = _oval(0, w, h), (side / 2 * _ROUND_INSET for side in size)
        return Geometry(name, (path,), (path,), (x, y, x, y), {"shape": "ellipse"})
    if name == "line":
        return Geometry(name, (), (f"M0 0L{w} {h}",))
    if name != "roundRect" and (found := _preset(name, w, h, given.get)):
        return Geometry(name, (found[0],), (found[0],), found[1])
    usual = 0.5 if preset == "flowChartTerminator" else 0.16667
    radius = short * min(max(given.get("adj", usual), 0), 0.5) if name == "roundRect" else 0
    path, style = _corners(w, h, *[radius] * 4), {"radius": radius} if radius else {}
    return Geometry(name, (path,), (path,), (radius * _ROUND_INSET,) * 4, style, name in ("rect", "roundRect"))


def _oval(inset: float, w: float, h: float) -> str:
    arc = f"A{w / 2 - inset} {h / 2 - inset} 0 0 1"
    return f"M{inset} {h / 2}{arc} {w - inset} {h / 2}{arc} {inset} {h / 2}Z"


def _corners(w: float, h: float, a: float, b: float, c: float, d: float) -> str:
    """With these radii, clockwise from the top left."""
    top = f"M0 {a}A{a} {a} 0 0 1 {a} 0H{w - b}A{b} {b} 0 0 1 {w} {b}"
    return f"{top}V{h - c}A{c} {c} 0 0 1 {w - c} {h}H{d}A{d} {d} 0 0 1 0 {h - d}Z"


def _polygon(*numbers: float) -> str:
    return f"M{' '.join(map(str, numbers))}Z"


def _preset(name: str, w: float, h: float, adjusted: Callable[[str, float], float]) -> tuple[str, Edges] | None:
    """Its path, and the insets of its copy."""
    short, none = min(w, h), (0, 0, 0, 0)

    def length(usual: float, guide: str = "adj") -> float:
        return short * adjusted(guide, usual)

    match name:
        case "triangle":
            x = w * adjusted("adj", 0.5)
            return _polygon(0, h, x, 0, w, h), (x / 2, h / 2, (w - x) / 2, 0)
        case "rtTriangle":
            return _polygon(0, 0, w, h, 0, h), (w / 12, 7 * h / 12, 5 * w / 12, h / 12)
        case "diamond":
            return _polygon(0, h / 2, w / 2, 0, w, h / 2, w / 2, h), (w / 4, h / 4) * 2
        case "parallelogram":
            x = min(length(0.25), w)
            return _polygon(0, h, x, 0, w, 0, w - x, h), ((w + 5 * x) / 12, h * (1 + 5 * x / w) / 12) * 2
        case "trapezoid":
            x = min(length(0.25), w / 2)
            return _polygon(0, h, x, 0, w - x, 0, w, h), (2 * x / 3, 2 * x / 3 * h / w, 2 * x / 3, 0)
        case "hexagon":
            x = min(length(0.25), w / 2)
            return _polygon(0, h / 2, x, 0, w - x, 0, w, h / 2, w - x, h, x, h), (w / 6, h / 6) * 2
        case "octagon":
            x = length(0.29289)
            return _polygon(0, x, x, 0, w - x, 0, w, x, w, h - x, w - x, h, x, h, 0, h - x), (x / 2,) * 4
        case "homePlate" | "chevron":
            x = min(length(0.5), w)
            notch = x if name == "chevron" else 0
            return _polygon(0, 0, w - x, 0, w, h / 2, w - x, h, 0, h, notch, h / 2), (notch, 0, notch or x / 2, 0)
        case "rightArrow" | "leftArrow" | "downArrow" | "upArrow":
            is_upright = name in ("downArrow", "upArrow")
            y, x = (1 - adjusted("adj1", 0.5)) / 2, 1 - length(0.5, "adj2") / (h if is_upright else w)
            points = np.array([(0, y), (x, y), (x, 0), (1, 0.5), (x, 1), (x, 1 - y), (0, 1 - y)])
            points = 1 - points if name in ("leftArrow", "upArrow") else points
            return _polygon(*((points[:, ::-1] if is_upright else points) * (w, h)).flat), none
        case "plus":
            x = length(0.25)
            upper = (0, x, x, x, x, 0, w - x, 0, w - x, x, w, x)
            return _polygon(*upper, *np.subtract((w, h) * 6, upper)), (0, x, 0, x)
        case "frame":
            x = length(0.125, "adj1")
            return _polygon(0, 0, w, 0, w, h, 0, h) + _polygon(x, x, w - x, x, w - x, h - x, x, h - x), (x,) * 4
        case "donut":
            return _oval(0, w, h) + _oval(length(0.25), w, h), (w / 2 * _ROUND_INSET, h / 2 * _ROUND_INSET) * 2
        case "round1Rect":
            return _corners(w, h, 0, length(0.16667), 0, 0), none
        case "round2SameRect" | "round2DiagRect":
            a, b = length(0.16667, "adj1"), length(0, "adj2")
            return _corners(w, h, *((a, a, b, b) if name == "round2SameRect" else (a, b, a, b))), none
        case "flowChartDocument":
            return f"M0 0H{w}V{0.802 * h}C{w / 2} {0.802 * h} {w / 2} {1.1075 * h} 0 {0.934 * h}Z", (0, 0, 0, 0.2 * h)
        case "heart":
            x, y = 49 * w / 48, 10 * w / 48
            right = f"C{w / 2 + y} {-h / 3} {w / 2 + x} {h / 4} {w / 2} {h}"
            left = f"C{w / 2 - x} {h / 4} {w / 2 - y} {-h / 3} {w / 2} {h / 4}"
            return f"M{w / 2} {h / 4}{right}{left}Z", (w / 6, h / 4, w / 6, h / 3)
    if corners := {"pentagon": 5, "heptagon": 7}.get(name):
        return _star(corners, math.cos(math.pi / corners), w, h)
    if name.startswith("star"):
        return _star(int(name[4:]), 2 * adjusted("adj", _STARS.get(int(name[4:]), 0.375)), w, h)
    return None


def _star(count: int, inner: float, w: float, h: float) -> tuple[str, Edges]:
    angles, radii = np.arange(2 * count) * math.pi / count, np.resize((1, inner), (2 * count, 1))
    points = radii * np.column_stack([np.sin(angles), -np.cos(angles)])
    corner, zoom = points.min(axis=0), (w, h) / np.ptp(points, axis=0)
    (left, top), (right, bottom) = ((side * inner * math.sqrt(0.5) - corner) * zoom for side in (-1, 1))
    return _polygon(*((points - corner) * zoom).flat), (left, top, w - right, h - bottom)


def _free_form(element: Any, size: Size, pixels_an_emu: float) -> Geometry:
    w, h = (side / pixels_an_emu for side in size)
    known = {"l": 0, "t": 0, "r": w, "b": h, "w": w, "h": h, "hc": w / 2, "vc": h / 2, "ss": min(w, h), "ls": max(w, h)}
    known |= {f"{side}d{part}": known[side] / part for side in ("w", "h", "ss") for part in range(2, 33)}
    known |= {f"{n}cd{part}".removeprefix("1"): 360 * DEGREE * n / part for n in (1, 3, 5, 7) for part in (2, 4, 8)}

    def value(text: str) -> float:
        return known[text] if text in known else float(text)

    for guide in element.iterfind(".//{*}gd"):
        formula, *arguments = guide.get("fmla").split()
        known[guide.get("name")] = _FORMULAS[formula](*map(value, arguments))
    filled, stroked = [], []
    for path in element.iterfind(".//{*}path"):
        zoom = np.array(
            [
                side / int(path.get(key, 0) or 0) if int(path.get(key, 0)) else pixels_an_emu
                for side, key in zip(size, "wh", strict=True)
            ]
        )
        steps, at = "", np.zeros(2)
        for step in path:
            if name_of(step) == "arcTo":
                points = at + _arc(*(value(step.get(key)) for key in ("wR", "hR", "stAng", "swAng")))
            else:
                points = np.array([[value(point.get(axis)) for axis in "xy"] for point in step]).reshape(-1, 2)
            steps += _STEPS.get(name_of(step), "L") + " ".join(f"{number:.2f}" for number in (points * zoom).flat)
            at = points[-1] if len(points) else at
        if path.get("fill") != "none":
            filled.append(steps)
        if path.get("stroke") not in ("0", "false"):
            stroked.append(steps)
    return Geometry("custGeom", tuple(filled), tuple(stroked))


def _arc(across: float, down: float, start: float, sweep: float) -> np.ndarray:
    """Its points, from where it starts."""
    seen = (start + sweep * np.linspace(0, 1, 65)) * _TURN
    angles = np.arctan2(across * np.sin(seen), down * np.cos(seen))
    points = np.column_stack([across * np.cos(angles), down * np.sin(angles)])
    return points - points[0]
