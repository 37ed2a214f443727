"""Learns a domain's conventions from its training layouts, so that the rubric passes what its designers do."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from layoutloop.layout.conventions import Alignment, Conventions, Tolerance
from layoutloop.layout.geometry import areas, intersections, protrusions, shared_spans
from layoutloop.layout.records import CLASS_ROLES, COPY_ROLES, DOCUMENT, POSTER, Element, Layout, Role
from layoutloop.layout.structure import Pairs, layered_by_style
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.measures import measure

_WORDS: dict[Role, str] = {
    "headline": "headline heading header title h1",
    "subline": "subline subtitle subheading subheadline subhead subheader tagline slogan h2",
    "body": "body text textbox copy label name caption paragraph description",
    "price": "price discount",
    "button": "button btn cta calltoaction",
    "small_print": "legal disclaimer terms footnote smallprint fineprint print",
    "logo": "logo brand",
    "picture": "picture photo image product packshot illustration figure",
    "container": "container underlay panel bg plate",
    "ornament": "ornament icon sticker decoration",
}
_ROLE_OF_WORD = {word: role for role, words in _WORDS.items() for word in words.split()}
_QUALIFIED = {("logo", "picture"), *((role, "body") for role in COPY_ROLES if role != "button")}

# Not the rubric's tolerance, so that a change to that retrains no diffusion model.
_SLACK = 0.01
# A habit shows in this share of the layouts that could show it, and in this many.
_HABIT_SHARE, _FEWEST_CASES = 0.05, 3
_CLEARLY_LARGER = 1.3
_FEWEST_TO_FIT = 20
# Real designs have slips, so these tolerances cover most of them, and never grow to hide a fault of twice the size.
_SLIPS: tuple[Tolerance, ...] = ("overlap", "misalignment")
_SLIP_SHARE, _MOST_WIDENING = 0.05, 1.5
# The others are matters of style, which cover all but the rarest designs.
_RARE_SHARE = 0.01


def learn_conventions(layouts: Sequence[Layout], params: RubricParams) -> Conventions:
    """Of layouts of one domain. Each step builds on those before it, and on what params overrule in them."""
    domain = layouts[0].domain
    uses = _uses(layouts)
    roles = _roles(uses)
    seldom_full = [label for label, use in uses.items() if use.holding < 1 - _SLIP_SHARE]
    empty = sorted(label for label in seldom_full if roles[label] == "container" and label not in CLASS_ROLES)
    learned = Conventions(roles=roles, may_be_empty=empty or None)
    nests, overlaps = _layering(layouts, params.over({domain: learned}).conventions(domain))
    learned = learned.model_copy(update={"nests": nests, "overlaps": overlaps})
    if len(layouts) < _FEWEST_TO_FIT:
        return learned
    learned = learned.model_copy(update={"alignment": _alignment(layouts, learned, params)})
    return learned.model_copy(update={"tolerances": _tolerances(layouts, params.over({domain: learned}))})


def joined(first: Conventions, second: Conventions) -> Conventions:
    """Allows what either allows. Where they differ on a role or on alignment, the first decides."""

    def union(one: dict[str, list[str]], other: dict[str, list[str]]) -> dict[str, list[str]]:
        return {name: sorted({*one.get(name, ()), *other.get(name, ())}) for name in sorted(one | other)}

    return Conventions(
        roles=first.roles | second.roles | first.roles,
        nests=union(first.nests, second.nests),
        overlaps=union(first.overlaps, second.overlaps),
        alignment=first.alignment or second.alignment,
        may_be_empty=sorted({*(first.may_be_empty or ()), *(second.may_be_empty or ())}) or None,
        tolerances={
            name: (min if name == "smallest_area" else max)(value, first.tolerances.get(name, value))
            for name, value in (first.tolerances | second.tolerances).items()
        },
    )


def _inside(layout: Layout) -> Pairs:
    """[i, j] says that box i lies in the larger box j."""
    edges, sizes = layout.edges, areas(layout.edges)
    is_mostly_on = intersections(edges, edges) > sizes[:, None] / 2
    return (protrusions(edges) <= _SLACK) & is_mostly_on & (sizes[:, None] < sizes[None])


def _named_role(label: str) -> Role | None:
    """The last known word decides, as in `cta_label`; but not in `headline_text` or `logo_image`."""
    words = re.findall(r"h[12]|[^\W\d_]+", re.sub(r"\bsub[\W_]", "sub", label))
    if whole := _ROLE_OF_WORD.get("".join(words)):
        return whole
    found = [role for word in words if (role := _ROLE_OF_WORD.get(word) or _ROLE_OF_WORD.get(word.removesuffix("s")))]
    if len(found) > 1 and (found[0], found[-1]) in _QUALIFIED:
        return found[0]
    return found[-1] if found else None


@dataclass(frozen=True)
class _Use:
    """Of a class: the shares of its boxes that hold another, have a picture and have words; and the role they state."""

    holding: float
    pictured: float
    worded: float
    type_size: float
    stated: Role | None


def _uses(layouts: Sequence[Layout]) -> dict[str, _Use]:
    """The most frequent class first."""
    boxes = defaultdict[str, list[tuple[Element, bool, float]]](list)
    for layout in layouts:
        for one, held, area in zip(layout.elements, _inside(layout).T, areas(layout.edges), strict=True):
            boxes[one.label].append((one, bool(held.any()), area))
    uses = {}
    for label, own in sorted(boxes.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        sizes = [(area / one.copy_length) ** 0.5 for one, _, area in own if one.text]
        uses[label] = _Use(
            holding=sum(holds for _, holds, _ in own) / len(own),
            pictured=sum(one.image is not None for one, *_ in own) / len(own),
            worded=len(sizes) / len(own),
            type_size=float(np.median(sizes or [0])),
            stated=Counter(one.role for one, *_ in own).most_common(1)[0][0],
        )
    return uses


def _role(label: str, use: _Use) -> Role:
    named = _named_role(label)
    if fixed := CLASS_ROLES.get(label) or use.stated:
        return fixed
    if use.worded > 0.5:
        return named if named and named in COPY_ROLES else "body"
    if use.pictured > 0.5 or named in ("picture", "logo"):
        return named if named and named not in COPY_ROLES else "picture"
    # Without its own words, a button is the shape behind its label.
    return "container" if use.holding >= (_HABIT_SHARE if named == "button" else 0.5) else named or "ornament"


def _roles(uses: dict[str, _Use]) -> dict[str, Role]:
    """If no class is named as the headline, it is the one with clearly the largest type."""
    roles = {label: _role(label, use) for label, use in uses.items()}
    copy = sorted((label for label in uses if uses[label].worded > 0.5), key=lambda label: -uses[label].type_size)
    if len(copy) > 1 and "headline" not in roles.values():
        first, second = (uses[label] for label in copy[:2])
        is_unknown = not (copy[0] in CLASS_ROLES or first.stated or _named_role(copy[0]) in COPY_ROLES)
        if is_unknown and first.type_size >= _CLEARLY_LARGER * second.type_size:
            roles[copy[0]] = "headline"
    return roles


def _layering(layouts: Sequence[Layout], known: Conventions) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Which classes nest, and which overlap. Copy on copy cannot be read, however often a data set has it."""
    together, nested, crossing = (Counter[tuple[str, str]]() for _ in range(3))
    for layout in layouts:
        labels, inside = layout.labels, _inside(layout)
        others = ~np.eye(len(labels), dtype=bool)
        inside &= ~(meant := layered_by_style(layout))
        partly = (shared_spans(layout.edges, layout.edges).min(axis=2) > _SLACK) & ~inside & ~inside.T & others & ~meant
        for counter, pairs in ((together, others), (nested, inside), (crossing, partly)):
            counter.update({(labels[one], labels[other]) for one, other in np.argwhere(pairs)})

    def habits(counts: Counter[tuple[str, str]]) -> dict[str, list[str]]:
        table = defaultdict(list)
        for outer, inner in product(sorted({label for label, _ in counts} | {label for _, label in counts}), repeat=2):
            is_label = counts is nested and known.role_of(outer) == "button" and inner != outer
            is_copy = known.role_of(inner) in COPY_ROLES and known.role_of(outer) in COPY_ROLES and not is_label
            if not is_copy and counts[inner, outer] >= max(_FEWEST_CASES, _HABIT_SHARE * together[inner, outer]):
                table[outer].append(inner)
        return dict(table)

    return habits(nested), habits(crossing)


def _alignment(layouts: Sequence[Layout], learned: Conventions, params: RubricParams) -> Alignment:
    """The first rule that nearly all of the layouts follow, or else the mildest."""
    domain = layouts[0].domain
    roles = Counter(learned.role_of(label) for layout in layouts for label in layout.labels)
    has_columns = domain == DOCUMENT or (domain != POSTER and roles["body"] > roles.total() / 2)
    rules: list[Alignment] = ["columns", "groups"] if has_columns else ["groups"]
    for rule in rules:
        tried = params.over({domain: learned.model_copy(update={"alignment": rule})})
        if np.mean([measure(one, tried).offsets.max() > params.misalignment for one in layouts]) <= _SLIP_SHARE:
            return rule
    return "copy"


def _tolerances(layouts: Sequence[Layout], params: RubricParams) -> dict[Tolerance, float]:
    """Those that must be wider than params have them."""
    worst = defaultdict[Tolerance, list[float]](list)
    for layout in layouts:
        measures, edges = measure(layout, params), layout.edges
        worst["overlap"].append(measures.collisions.max())
        worst["misalignment"].append(measures.offsets.max())
        if layout.canvas.image is None:
            worst["blank_band"].append(measures.blank_band)
            worst["scatter"].append(measures.scatter)
        else:
            worst["occlusion"].append(measures.saliency.max())
        if layout.task == "BCEC":
            worst["largest_area"].append(areas(edges).max())
            worst["smallest_area"].append(
                areas(edges)[edges[:, 3] - edges[:, 1] < params.smallest_height].min(initial=1)
            )
    fitted = {}
    for name, values in sorted(worst.items()):
        given = getattr(params, name)
        if len(values) < _FEWEST_TO_FIT:
            continue
        if name == "smallest_area":
            needed = min(np.floor(np.quantile(values, _RARE_SHARE, method="lower") * 1e5) / 1e5, given)
        else:
            share, most = (_SLIP_SHARE, _MOST_WIDENING * given) if name in _SLIPS else (_RARE_SHARE, 1)
            needed = max(min(np.ceil(np.quantile(values, 1 - share, method="higher") * 1e3) / 1e3, most, 1), given)
        if needed != given:
            fitted[name] = round(float(needed), 5)
    return fitted
