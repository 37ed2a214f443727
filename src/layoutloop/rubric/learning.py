"""Learns a domain's conventions from its training layouts, so that the rubric passes what its designers do."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from layoutloop.layout.conventions import Alignment, Conventions, Tolerance
from layoutloop.layout.geometry import areas, protrusions, shared_spans
from layoutloop.layout.records import CLASS_ROLES, COPY_ROLES, DOCUMENT, POSTER, Layout, Role
from layoutloop.layout.structure import Pairs
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.measures import measure

_WORDS: dict[Role, str] = {
    "headline": "headline heading title h1",
    "subline": "subline subtitle subheading subheadline subhead tagline slogan h2",
    "body": "body text copy label caption paragraph description",
    "price": "price discount",
    "button": "button btn cta",
    "small_print": "legal disclaimer terms footnote smallprint fineprint print",
    "logo": "logo brand",
    "picture": "picture photo image product packshot illustration figure",
    "container": "container underlay panel",
    "ornament": "ornament icon sticker decoration",
}
_ROLE_OF_WORD = {word: role for role, words in _WORDS.items() for word in words.split()}

# A habit shows in this share of the layouts that could show it, and in this many.
_HABIT_SHARE, _FEWEST_CASES = 0.05, 3
_NEARLY_ALWAYS, _CLEARLY_LARGER = 0.9, 1.3
_FEWEST_TO_FIT = 20
# Real designs have slips, so these tolerances cover most of them, and never grow to hide a fault of twice the size.
_SLIPS: tuple[Tolerance, ...] = ("overlap", "misalignment")
_SLIP_SHARE, _MOST_WIDENING = 0.05, 1.5
# The others are matters of style, which cover all but the rarest designs.
_RARE_SHARE = 0.01


def learn_conventions(layouts: Sequence[Layout], params: RubricParams) -> Conventions:
    """Of layouts of one domain. Each step builds on those before it, and on what params overrule in them."""
    domain = layouts[0].domain
    learned = Conventions(roles=_roles(layouts, params.overlap))
    nests, overlaps = _layering(layouts, params.over({domain: learned}).conventions(domain), params.overlap)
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
        roles=second.roles | first.roles,
        nests=union(first.nests, second.nests),
        overlaps=union(first.overlaps, second.overlaps),
        alignment=first.alignment or second.alignment,
        tolerances=second.tolerances | first.tolerances,
    )


def _inside(layout: Layout, slack: float) -> Pairs:
    """[i, j] says that box i lies in the larger box j."""
    sizes = areas(layout.edges)
    return (protrusions(layout.edges) <= slack) & (sizes[:, None] < sizes[None])


def _named_role(label: str) -> Role | None:
    """`cta_label` is a label and `logo_text` a text; but `headline_text` is a headline, and `sub-title` a subline."""
    words = re.findall(r"[^\W_]+", label)
    found = [
        role for word in words if (role := _ROLE_OF_WORD.get(word) or _ROLE_OF_WORD.get(word.rstrip("s0123456789")))
    ]
    if whole := _ROLE_OF_WORD.get("".join(words)):
        return whole
    if found[-1:] == ["body"] and found[0] in COPY_ROLES and found[0] != "button":
        return found[0]
    return found[-1] if found else None


def _roles(layouts: Sequence[Layout], slack: float) -> dict[str, Role]:
    """By what a class's boxes hold and carry, and by its name."""
    boxes, holding, pictured = Counter[str](), Counter[str](), Counter[str]()
    type_sizes, stated = defaultdict[str, list[float]](list), defaultdict[str, Counter[Role]](Counter)
    for layout in layouts:
        for one, holds, area in zip(
            layout.elements, _inside(layout, slack).sum(axis=0), areas(layout.edges), strict=True
        ):
            boxes[one.label] += 1
            holding[one.label] += bool(holds)
            pictured[one.label] += one.image is not None
            stated[one.label].update(filter(None, [one.role]))
            if one.text:
                type_sizes[one.label].append((area / one.copy_length) ** 0.5)
    roles: dict[str, Role] = {}
    unnamed_copy = {}
    for label, count in sorted(boxes.items()):
        named, has_copy = _named_role(label), len(type_sizes[label]) > count / 2
        if label in CLASS_ROLES:
            roles[label] = CLASS_ROLES[label]
        elif usual := [role for role, times in stated[label].items() if times > count / 2]:
            roles[label] = usual[0]
        elif has_copy:
            roles[label] = named if named and named in COPY_ROLES else "body"
            if named not in COPY_ROLES:
                unnamed_copy[label] = float(np.median(type_sizes[label]))
        elif holding[label] >= _NEARLY_ALWAYS * count and named not in ("picture", "logo"):
            roles[label] = "container"
        elif named == "container":  # the rubric would call each empty one a fault
            roles[label] = "ornament"
        else:
            roles[label] = named or ("picture" if pictured[label] > count / 2 else "ornament")
    if unnamed_copy and "headline" not in roles.values():
        largest = max(unnamed_copy, key=unnamed_copy.__getitem__)
        others = [np.median(sizes) for label, sizes in type_sizes.items() if sizes and label != largest]
        if others and unnamed_copy[largest] >= _CLEARLY_LARGER * max(others):
            roles[largest] = "headline"
    return roles


def _layering(
    layouts: Sequence[Layout], known: Conventions, slack: float
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Which classes nest, and which overlap. Copy on copy cannot be read, however often a data set has it."""
    together, nested, crossing = (Counter[tuple[str, str]]() for _ in range(3))
    for layout in layouts:
        labels, inside = layout.labels, _inside(layout, slack)
        others = ~np.eye(len(labels), dtype=bool)
        partly = (shared_spans(layout.edges, layout.edges).min(axis=2) > slack) & ~inside & ~inside.T & others
        for counter, pairs in ((together, others), (nested, inside), (crossing, partly)):
            counter.update({(labels[one], labels[other]) for one, other in np.argwhere(pairs)})

    def habits(counts: Counter[tuple[str, str]]) -> dict[str, list[str]]:
        table = defaultdict(list)
        for outer, inner in product(sorted({label for label, _ in counts} | {label for _, label in counts}), repeat=2):
            is_copy = known.role_of(inner) in COPY_ROLES and known.role_of(outer) in COPY_ROLES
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
