"""Works out an SVG's CSS as a browser does. resvg knows few selectors, no custom properties and no CSS 4 colours."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from functools import cache, lru_cache
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

import tinycss2
from cssselect2 import ElementWrapper, Matcher, SelectorError, compile_selector_list

Style = dict[str, str]

_COLOURS = ("fill", "stroke", "color", "stop-color", "flood-color", "lighting-color", "background-color")
_KEYWORDS = {"currentcolor": "currentColor", "unset": "inherit", "revert": "inherit"}
_KEYWORDS |= {word: word for word in ("none", "inherit", "context-fill", "context-stroke")}
# Some editors write these for no value.
_EMPTY = ("", "null", "undefined")
# The parts of a media query that hold on a large, light sRGB screen.
_TRUE_MEDIA = re.compile(r"\b(only|screen|all|and)\b|\((prefers-color-scheme:\s*light|min-(width|height):[^)]*)\)|\s")
_FAMILY_IN_FONT = re.compile(r"[\d.]+(?:[a-z]+|%)(?:\s*/\s*\S+)?\s+(.+)")
_NOT_DRAWN = ("animate", "animateMotion", "animateTransform", "set", "foreignObject", "metadata")
_MOST_COPIES, _LONGEST_VALUE = 20_000, 10_000


def flatten_styles(root: Element) -> None:
    """Leaves each element with its own plain values: colours and the font's family as attributes, the rest as style."""
    matcher = Matcher()
    for sheet in root.findall(".//{*}style"):
        if _media_holds(sheet.get("media", "")):
            _add_rules(matcher, tinycss2.parse_stylesheet("".join(sheet.itertext()), True, True), is_layered=False)
        sheet.clear()
    styles = {one.etree_element: _cascaded(one, matcher) for one in ElementWrapper.from_xml_root(root).iter_subtree()}
    by_id, space = {one.get("id"): one for one in root.iter()}, root.tag.removesuffix("svg")
    links = ((one, value) for one in root.iter(f"{space}use") for name, value in one.items() if name.endswith("href"))
    targets = {use: by_id[link[1:]] for use, link in links if link[1:] in by_id}
    reused, most, copies = set(targets.values()), len(styles) + _MOST_COPIES, Element(f"{space}defs")

    @cache
    def has_variables(element: Element) -> bool:
        inside = [targets[element]] if element in targets else element
        return any("var(" in value.lower() for value in styles[element].values()) or any(map(has_variables, inside))

    def resolve(element: Element, variables: Style, is_shown: bool) -> None:
        variables = _with_variables(variables, styles[element])
        _write(element, styles[element], variables, is_shown)
        # What a `use` shows takes the variables of the `use`.
        if (target := targets.get(element)) is not None and has_variables(target):
            copies.append(copy := deepcopy(target))
            pairs = list(zip(copy.iter(), target.iter(), strict=True))
            styles.update((new, styles[old]) for new, old in pairs)
            targets.update((new, targets[old]) for new, old in pairs if old in targets)
            if len(styles) > most:
                raise ValueError(f"an SVG may repeat at most {_MOST_COPIES:,} elements")
            copy.set("id", name := f"copy-{len(styles)}")
            element.attrib.update({key: f"#{name}" for key in element.attrib if key.endswith("href")})
            resolve(copy, variables, is_shown)
        for child in element:
            if child.tag.startswith(space) and child.tag.removeprefix(space) not in _NOT_DRAWN:
                resolve(child, variables, is_shown and child not in reused and child.tag != f"{space}symbol")

    resolve(root, {}, is_shown=True)
    root.append(copies)


def _media_holds(queries: str) -> bool:
    rests = (_TRUE_MEDIA.sub("", query) for query in queries.lower().split(","))
    return any(not rest or (rest.startswith("not") and rest != "not") for rest in rests)


def _add_rules(matcher: Matcher, rules: Iterable[Any], *, is_layered: bool) -> None:
    for rule in rules:
        if rule.type == "qualified-rule":
            with suppress(SelectorError):  # a browser skips such a rule too
                for selector in compile_selector_list(rule.prelude):
                    matcher.add_selector(selector, (is_layered, _declarations(tinycss2.serialize(rule.content))))
        elif rule.type == "at-rule" and rule.content:
            kind, condition = rule.lower_at_keyword, tinycss2.serialize(rule.prelude).strip()
            holds = {"media": _media_holds(condition), "supports": not condition.startswith("not"), "layer": True}
            if holds.get(kind):
                inner = tinycss2.parse_rule_list(rule.content, True, True)
                _add_rules(matcher, inner, is_layered=is_layered or kind == "layer")


@lru_cache(maxsize=1024)
def _declarations(block: str) -> list[tuple[bool, str, str]]:
    """For each: whether it is important, its name and its value."""
    found = []
    for one in tinycss2.parse_blocks_contents(tinycss2.parse_component_value_list(block, skip_comments=True)):
        if one.type in ("qualified-rule", "at-rule"):
            raise ValueError(f"the SVG has the nested CSS rule {one.serialize()[:40]!r}")
        if one.type == "declaration":
            name = one.name if one.name.startswith("--") else one.lower_name
            found.append((one.important, name, tinycss2.serialize(one.value).strip()))
    return found


def _cascaded(wrapper: ElementWrapper, matcher: Matcher) -> Style:
    element = wrapper.etree_element
    names = [name for name, value in element.items() if name in _COLOURS or value.startswith("var(")]
    found = [(False, name, element.attrib.pop(name).strip()) for name in names]
    matches = [payload for *_, pseudo, payload in matcher.match(wrapper) if not pseudo]
    found += (one for _, block in sorted(matches, key=lambda match: not match[0]) for one in block)
    style: Style = {}
    for _, name, value in sorted(found + _declarations(element.get("style", "")), key=lambda one: one[0]):
        if value not in _EMPTY:
            style.pop(name, None)  # so that it follows any shorthand that it overrules
            style[name] = value
    return style


def _with_variables(inherited: Style, style: Style) -> Style:
    own = {name: value for name, value in style.items() if name.startswith("--")}
    known = {name: value for name, value in inherited.items() if name not in own}

    def value_of(name: str) -> str:
        if name in own:  # taken out first, so that a cycle ends as an undefined variable
            with suppress(KeyError):
                known[name] = _substituted(own.pop(name), value_of)
        return known[name]

    for name in list(own):
        with suppress(KeyError):
            value_of(name)
    return known


def _substituted(value: str, value_of: Callable[[str], str]) -> str:
    """Raises a KeyError for a variable that has neither a value nor a fallback."""

    def text(token: Any) -> str:
        if token.type != "function":
            return str(token.serialize())
        if token.lower_name != "var":
            return f"{token.name}({''.join(map(text, token.arguments))})"
        name, comma, fallback = tinycss2.serialize(token.arguments).partition(",")
        try:
            return value_of(name.strip())
        except KeyError:
            if not comma:
                raise
            return _substituted(fallback, value_of)

    if "var(" not in value.lower():
        return value.strip()
    if len(value := "".join(map(text, tinycss2.parse_component_value_list(value)))) > _LONGEST_VALUE:
        raise ValueError(f"a CSS value in an SVG may have at most {_LONGEST_VALUE:,} characters")
    return value.strip()


def _write(element: Element, style: Style, variables: Style, is_shown: bool) -> None:
    rest = []
    for name, given in style.items():
        if name.startswith("--"):
            continue
        try:
            value = _substituted(given, variables.__getitem__)
        except KeyError as error:
            if is_shown and name in _COLOURS:
                raise ValueError(f"the SVG does not define its colour var({error.args[0]})") from None
            continue
        if name in _COLOURS:
            element.set(name, _paint(name, value))
        elif name == "background" and len(_words(value)) == 1:
            element.set("background-color", _paint("background-color", value))
        elif name == "font-family":
            element.set(name, value)
        elif name == "font" and (family := _FAMILY_IN_FONT.search(value)):
            element.set("font-family", family[1])
            rest.append(f"font:{value}")
        else:
            rest.append(f"{name}:{_shadows(value) if name == 'filter' else value}")
    element.set("style", ";".join(rest))


def _words(value: str | list[Any]) -> list[Any]:
    tokens = tinycss2.parse_component_value_list(value) if isinstance(value, str) else value
    return [token for token in tokens if token.type not in ("whitespace", "comment")]


def _shadows(filters: str) -> str:
    for one in _words(filters):
        if getattr(one, "lower_name", "") == "drop-shadow":
            for colour in (token.serialize() for token in one.arguments if token.type == "function"):
                filters = filters.replace(colour, _paint("color", colour))
    return filters


@lru_cache(maxsize=1024)
def _paint(name: str, value: str) -> str:
    if re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
        return value
    if value.lower() == "initial":
        return {"stroke": "none", "background-color": "transparent"}.get(name, "black")
    if link := re.fullmatch(r"(url\(.*?\))\s*(.*)", value, re.DOTALL):
        return f"{link[1]} {link[2] and _paint(name, link[2])}".strip()
    try:  # an ink for print may follow the colour
        return _KEYWORDS.get(value.lower()) or _colour(_words(value)[0]).convert("srgb").clip().to_string(hex=True)
    except (ValueError, LookupError):
        raise ValueError(f"the SVG's colour {value[:60]!r} is not understood") from None


def _colour(token: Any) -> Any:
    from coloraide import Color  # slow to load, and most files have only hex codes

    kind = getattr(token, "lower_name", "")
    if kind not in ("light-dark", "color-mix"):
        return Color(token.serialize())
    parts = [list(part) for is_comma, part in groupby(_words(token.arguments), lambda one: one == ",") if not is_comma]
    if kind == "light-dark":
        return _colour(parts[0][0])
    method, *mixed = parts
    _, space, *hue = (word.serialize().lower() for word in method)
    first, second = (_colour(min(part, key=lambda one: one.type == "percentage")) for part in mixed)
    left, right = (next((one.value for one in part if one.type == "percentage"), None) for part in mixed)
    left = left if left is not None else 50 if right is None else 100 - right
    total = 100 if right is None else left + right
    mix = first.mix(second, 1 - left / (total or 1), space=space, hue=hue[0] if hue else "shorter")
    return mix.set("alpha", mix.alpha() * min(total / 100, 1))
