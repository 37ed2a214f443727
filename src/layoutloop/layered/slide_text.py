"""A shape's copy and its type, with all that it inherits from the layout, the master and the theme."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from layoutloop.export.colours import hex_colour
from layoutloop.export.scripts import EAST_ASIAN, EUROPEAN, script_of
from layoutloop.layered.layers import Edges, Layer
from layoutloop.layered.slide_fills import ON, WHOLE, Theme, name_of
from layoutloop.layout.records import is_font_file

# In office programs, single spacing is this many ems.
SINGLE, _ASCENT = 1.2, 0.8
_EMU_A_CENTIPOINT, _USUAL_SIZE = 127, 1800
_SHRINKING, _LEAST_ZOOM = 0.96, 0.25
_USUAL_INSETS = {"lIns": 91_440, "tIns": 45_720, "rIns": 91_440, "bIns": 45_720}
_ALIGNS = {"ctr": "centre", "r": "right"}
_ANCHORS = {"ctr": "middle", "b": "bottom"}
_QUARTER_TURNS = {"vert": 90, "vert270": -90}
_DECORATIONS = {"u": "underline", "strike": "strikethrough", "baseline": "raised or lowered type"}


@dataclass
class _Block:
    """Paragraphs in one style. `gap` is the space above it, and `gaps` all that lies between them, in pixels."""

    text: str
    style: dict[str, Any]
    indent: float
    gap: float
    gaps: float = 0


def _attribute(holders: Iterable[Any], name: str, usual: Any = None) -> Any:
    return next((one.get(name) for one in holders if one.get(name) is not None), usual)


def _child(holders: Iterable[Any], *names: str) -> Any:
    return next((child for one in holders for child in one if name_of(child) in names), None)


class Copy:
    """`family` is the shape's element and those that it inherits from, and `defaults` the last list styles."""

    def __init__(self, family: list[Any], defaults: list[Any], theme: Theme, pixels_an_emu: float) -> None:
        self.theme, self.lose, self.pixels = theme, theme.notes.lose, pixels_an_emu
        self.bodies = [body for one in family for body in one.iterfind("{*}txBody/{*}bodyPr")]
        self.own = family[0].findall("{*}txBody/{*}lstStyle")
        self.inherited = [*(found for one in family[1:] for found in one.iterfind("{*}txBody/{*}lstStyle")), *defaults]
        self.reference = family[0].find("{*}style/{*}fontRef")
        fit = _child(self.bodies, "normAutofit", "noAutofit", "spAutoFit")
        self.shrinks = fit is not None and name_of(fit) == "normAutofit"
        stored = fit.attrib if self.shrinks else {}
        self.zoom = _number(stored.get("fontScale", WHOLE)) / WHOLE
        self.reduction = _number(stored.get("lnSpcReduction", 0)) / WHOLE
        self.paragraphs = family[0].findall("{*}txBody/{*}p")
        self.face: dict[str, Any] = {}

    def take_one_face(self) -> None:
        """That of its longest run. An exported text also names the faces that stand in for its own."""
        run = max(
            (run for one in self.paragraphs for run in one.iterfind("{*}r")),
            key=lambda run: len(run.text),
            default=None,
        )
        if run is not None:
            style = self._style(run.text, run.findall("{*}rPr"), [], [])
            self.face = {key: style[key] for key in ("font", "weight", "italic")}

    def layers(self, frame: Layer, insets: Edges) -> list[Layer]:
        """One in `frame`'s box. Paragraphs that differ in style are a layer each, one under another."""
        layers, is_too_tall = self._stacked(frame, insets)
        # A file that a script wrote, or that has other fonts here, does not say how far its type has to shrink.
        while self.shrinks and is_too_tall and self.zoom > _LEAST_ZOOM:
            self.zoom *= _SHRINKING
            layers, is_too_tall = self._stacked(frame, insets)
        return layers

    def _stacked(self, frame: Layer, insets: Edges) -> tuple[list[Layer], bool]:
        margins = (int(_attribute(self.bodies, name, usual)) * self.pixels for name, usual in _USUAL_INSETS.items())
        padding = [inset + margin for inset, margin in zip(insets, margins, strict=True)]
        frame, padding = self._upright(frame, padding)
        common = {"valign": _ANCHORS.get(_attribute(self.bodies, "anchor"), "top")}
        common["wrap"] = "nowrap" if _attribute(self.bodies, "wrap") == "none" else "wrap"
        blocks, below = self._blocks()
        layers, heights = list[Layer](), list[float]()
        for block in blocks:
            sides = (padding[0] + block.indent, padding[1] + block.gap, padding[2], padding[3] + below)
            layer = replace(frame, text=block.text, style=frame.style | common | block.style | {"padding": sides})
            copy = layer.set_copy() if self.shrinks or block.gaps or len(blocks) > 1 else None
            lines = len(copy.lines) if copy else block.text.count("\n") + 1
            heights.append(lines * block.style["size"] * block.style["line_height"] + block.gaps)
            # The record has no space between paragraphs, so it is spread over all the lines.
            if extra := block.gaps / max(lines - 1, 1):
                for key in {"line_height", "baseline"} & layer.style.keys():
                    layer.style[key] += extra / block.style["size"]
                layer.style["padding"] = (sides[0], sides[1] - extra, *sides[2:])
                if lines > block.text.count("\n") + 1:
                    self.lose("space between paragraphs")
            layers.append(layer)
        left, top, width, height = frame.box
        spare = height - padding[1] - padding[3] - below - sum(heights) - sum(block.gap for block in blocks)
        if len(layers) < 2:
            return layers, spare < -1
        y = padding[1] + spare * {"top": 0, "middle": 0.5, "bottom": 1}[common["valign"]]
        angle = math.radians(frame.style.get("rotation", 0))
        for layer, block, own in zip(layers, blocks, heights, strict=True):
            off_centre, y = y + block.gap + (own - height) / 2, y + block.gap + own
            layer.box = (
                left - off_centre * math.sin(angle),
                top + (height - own) / 2 + off_centre * math.cos(angle),
                width,
                own,
            )
            sides = layer.style["padding"]
            layer.style |= {"padding": (sides[0], sides[1] - padding[1] - block.gap, sides[2], 0), "valign": "top"}
        # A title's smaller lines are no title.
        largest = max(layer.style["size"] for layer in layers)
        return [
            one if one.style["size"] == largest else replace(one, role=None, name="Text") for one in layers
        ], spare < -1

    def _upright(self, frame: Layer, padding: list[float]) -> tuple[Layer, list[float]]:
        """The frame as its copy runs."""
        direction, (left, top, width, height) = _attribute(self.bodies, "vert", "horz"), frame.box
        if direction not in ("horz", *_QUARTER_TURNS):
            self.lose("vertical text")
        if int(_attribute(self.bodies, "numCol", 1)) > 1:
            self.lose("columns")
        if (warp := _child(self.bodies, "prstTxWarp")) is not None and warp.get("prst") != "textNoShape":
            self.lose("warped text")
        if not (turn := _QUARTER_TURNS.get(direction)):
            return frame, padding
        box = (left + (width - height) / 2, top + (height - width) / 2, height, width)
        first = 1 if turn > 0 else 3
        style = {"rotation": math.remainder(frame.style.get("rotation", 0) + turn, 360)}
        return replace(frame, box=box, style=style), padding[first:] + padding[:first]

    def _blocks(self) -> tuple[list[_Block], float]:
        """And the height of the empty lines after them."""
        blocks, gap, blank = list[_Block](), 0.0, 0.0
        for text, style, indent, before, after in self._lines():
            last = blocks[-1] if blocks else None
            gap += before if last or blank else 0
            if last and not blank and (last.style, last.indent) == (style, indent):
                last.text, last.gaps = f"{last.text}\n{text}", last.gaps + gap
            elif text.strip():
                blocks.append(_Block(text, style, indent, gap + blank))
                blank = 0
            else:
                blank += gap + style["size"] * style["line_height"]
            gap = after
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            kept = block.text.rstrip()
            empty = block.text[len(kept) :].count("\n") * block.style["size"] * block.style["line_height"]
            block.text = kept
            if following:
                following.gap += empty
            else:
                blank += empty
        return blocks, blank

    def _lines(self) -> Iterator[tuple[str, dict[str, Any], float, float, float]]:
        """The copy up to each break, with its style, its indent, and the space before and after it."""
        number = 0
        for paragraph in self.paragraphs:
            own = paragraph.findall("{*}pPr")
            path = f"{{*}}lvl{int(_attribute(own, 'lvl', 0)) + 1}pPr"
            near, far = (
                [found for one in lists for found in one.iterfind(path)] for lists in (self.own, self.inherited)
            )
            holders, parts = [*own, *near, *far], list[list[Any]]([[]])
            for child in paragraph:
                if name_of(child) == "br":
                    parts.append([])
                elif name_of(child) in ("r", "fld"):
                    parts[-1].append(child)
            bullet = _child(holders, "buNone", "buChar", "buAutoNum", "buBlip")
            kind = "buNone" if bullet is None else name_of(bullet)
            number = number + 1 if kind == "buAutoNum" else 0
            mark = {"buNone": "", "buAutoNum": f"{number}. "}.get(kind, "• ")
            indent = int(_attribute(holders, "marL", 0)) + min(int(_attribute(holders, "indent", 0)), 0)
            if (align := _attribute(holders, "algn", "l")) not in ("l", *_ALIGNS):
                self.lose("justified text")
            for place, runs in enumerate(parts):
                text = "".join(run.findtext("{*}t") or "" for run in runs)
                style = self._commonest(runs, paragraph.findall("{*}endParaRPr"), near, far)
                size, reduction = style["size"], self.reduction
                line = self._space(holders, "lnSpc", size, reduction) or SINGLE * size * (1 - reduction)
                style |= {"align": _ALIGNS.get(align, "left"), "line_height": round(line / size, 4)}
                # Lines that are set closer by a share lose height both above and below their baseline.
                spacing = _child(holders, "lnSpc")
                if line < SINGLE * size and (spacing is None or name_of(spacing[0]) == "spcPct"):
                    style["baseline"] = _ASCENT * line / size
                before = 0 if place else self._space(holders, "spcBef", size)
                after = self._space(holders, "spcAft", size) if place == len(parts) - 1 else 0
                text = mark + text if text.strip() and not place else text
                yield text, style, max(indent, 0) * self.pixels, before, after

    def _space(self, holders: list[Any], name: str, size: float, reduction: float = 0) -> float:
        if (space := _child(holders, name)) is None:
            return 0
        value = _number(space[0].get("val"))
        if name_of(space[0]) == "spcPts":
            return value * _EMU_A_CENTIPOINT * self.pixels
        return max(value / WHOLE - reduction, 0) * SINGLE * size

    def _commonest(self, runs: list[Any], end: list[Any], near: list[Any], far: list[Any]) -> dict[str, Any]:
        """The style that most of the letters have."""
        letters = Counter[tuple[tuple[str, Any], ...]]()
        for run in runs:
            if text := (run.findtext("{*}t") or "").strip():
                letters[tuple(self._style(text, run.findall("{*}rPr"), near, far).items())] += len(text)
        if len({tuple(pair for pair in style if pair[0] != "font") for style in letters}) > 1:
            self.lose(f'mixed styles in "{"".join(run.findtext("{*}t") or "" for run in runs)[:30]}"')
        return dict(letters.most_common(1)[0][0]) if letters else self._style("", end, near, far)

    def _style(self, text: str, own: list[Any], near: list[Any], far: list[Any]) -> dict[str, Any]:
        """The shape's style in the theme counts for less than its own list style, and more than what it inherits."""
        near, far = ([found for one in levels for found in one.iterfind("{*}defRPr")] for levels in (near, far))
        holders, fills = [*own, *near, *far], ("solidFill", "gradFill", "noFill", "blipFill", "pattFill")
        fill = _child([*own, *near], *fills)
        if fill is None:
            fill = self.reference if self.reference is not None and len(self.reference) else _child(far, *fills)
        if fill is not None and name_of(fill) in fills[1:]:
            self.lose(f"{name_of(fill)} in type")
            fill = fill.find(".//{*}gs")
        if _child(own, "hlinkClick") is not None:
            fill = self.theme.colours.get("hlink")
        colour = self.theme.colour(
            self.theme.colours.get(self.theme.aliases.get("tx1", "dk1")) if fill is None else fill
        )
        lost = [
            name for key, name in _DECORATIONS.items() if _attribute(holders, key, "0") not in ("0", "none", "noStrike")
        ]
        lost += ["see-through type"] if colour and colour[3] < 255 else []
        lost += [
            f"{name_of(one)} in type"
            for holder in own
            for one in holder.xpath("a:effectLst/* | a:highlight | a:ln[a:solidFill]")
        ]
        for name in lost if text else ():
            self.lose(name)
        size = int(_attribute(holders, "sz", _USUAL_SIZE)) * self.zoom
        return {
            "font": self._font(text, [*own, *near], far),
            "size": size * _EMU_A_CENTIPOINT * self.pixels,
            "weight": 700 if _attribute(holders, "b") in ON else 400,
            "italic": _attribute(holders, "i") in ON,
            "colour": hex_colour(colour or (0, 0, 0)),
            "tracking": min(max(int(_attribute(holders, "spc", 0)) / size, -1), 10),
            "uppercase": _attribute(holders, "cap", "none") != "none",
        } | self.face

    def _font(self, text: str, near: list[Any], far: list[Any]) -> str:
        """A run names a font for Latin, one for East Asian and one for complex scripts."""
        scripts = Counter(script_of(letter) for letter in text if letter.isalpha())
        script = scripts.most_common(1)[0][0] if scripts else "Latn"
        scheme = "mj" if self.reference is not None and self.reference.get("idx") == "major" else "mn"
        for slot in ("latin" if script in EUROPEAN else "ea" if script in EAST_ASIAN else "cs", "latin"):
            given = _child(near if self.reference is not None else [*near, *far], slot)
            name = f"+{scheme}" if given is None else given.get("typeface", "")
            if name.startswith("+"):
                fonts = self.theme.element.find(f".//{{*}}{'major' if name.startswith('+mj') else 'minor'}Font")
                by_script = fonts.iterfind(f"{{*}}font[@script='{script}']")
                name = next(
                    filter(None, (one.get("typeface") for one in (*fonts.iterfind(f"{{*}}{slot}"), *by_script))), ""
                )
            if name.strip() and name.isprintable() and not is_font_file(name.strip()):
                return str(name)
        return "Arial"


def _number(value: str | int) -> float:
    """A share is written as 90000, or as 90%."""
    return float(str(value).removesuffix("%")) * (WHOLE / 100 if str(value).endswith("%") else 1)
