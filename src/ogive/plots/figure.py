"""Charts as a figure for a paper: chosen by name, in the reader's words, and legible in grey."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

from ogive.plots.spec import BLUE, KEYED_CHANNELS, LINE_KEY, THEME, Chart, Spec

if TYPE_CHECKING:
    import altair as alt

# JSON escapes of line breaks, and of the characters that XML forbids: either aborts drawing.
_UNDRAWABLE = re.compile(r"\\(?:\\|[bfnrt]|u00[01][0-9a-f]|u202[89]|ufff[ef])")
_DASHES = [[1, 0], [7, 3], [2, 2], [8, 3, 2, 3], [12, 4], [4, 5], [8, 2, 2, 2, 2, 2], [1, 4]]
_NAME_FIELDS = ("x", "y", "name", "term")
"""Fields whose text is the name of a user's column, or a model's term."""


def names_of(charts: Sequence[Chart]) -> list[str]:
    """A name for each: its own, or the start of its title. Repeats are numbered from 2."""
    seen: Counter[str] = Counter()
    names = []
    for chart in charts:
        start = re.split(r"[,:;] | \(", chart.title)[0]
        stem = chart.name or "-".join(re.findall(r"\w+", start.lower())) or "chart"
        name = stem
        while seen[spelling(name)]:
            seen[spelling(stem)] += 1
            name = f"{stem}-{seen[spelling(stem)]}"
        seen[spelling(name)] += 1
        names.append(name)
    return names


def spelling(name: str) -> str:
    """What is compared when a chart is asked for: neither case nor punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def relabelled(chart: Chart, title: Callable[[str], str], term: Callable[[str], str]) -> Chart:
    """With columns' names replaced, in titles by `title` and along an axis by `term`."""

    def renamed(value: object) -> object:
        if not isinstance(value, str):
            return value
        # Only one of them applies, since a description may itself hold a column's name.
        as_term = term(value)
        return title(value) if as_term == value else as_term

    spec = json.loads(json.dumps(chart.spec))  # Layers share channels, and each is changed once.
    for node in nodes(spec):
        for channel in _channels(node):
            if isinstance(channel.get("title"), str):
                channel["title"] = title(channel["title"])
            if channel.get("field") in _NAME_FIELDS and channel.get("type") == "nominal":
                for holder, key in ((channel.get("scale") or {}, "domain"), (channel, "sort")):
                    if isinstance(holder.get(key), list):
                        holder[key] = list(map(renamed, holder[key]))
        for row in node.get("data", {}).get("values", ()):
            row |= {field: renamed(row[field]) for field in _NAME_FIELDS if field in row}
    return replace(chart, title=title(chart.title), spec=spec, description=title(chart.description))


def figure(charts: Sequence[Chart], *, titled: bool = True) -> Spec:
    """Charts side by side, as one themed specification."""
    specs = [
        chart.spec | {"description": chart.description} | ({"title": chart.title} if titled else {})
        for chart in charts
    ]
    specs = json.loads(_UNDRAWABLE.sub(_visible, json.dumps(specs)))
    for spec in specs:
        _back_up_colours(spec)
    if len(specs) == 1:
        return specs[0] | {"config": deepcopy(THEME)}
    return {
        "concat": specs,
        "columns": 2 if len(specs) < 9 else 3,
        "spacing": 32,
        "resolve": {"scale": dict.fromkeys(KEYED_CHANNELS, "independent")},
        "config": deepcopy(THEME),
    }


def nodes(spec: Spec) -> Iterator[Spec]:
    """A specification, and every panel and layer inside it."""
    yield spec
    for key in ("layer", "concat", "hconcat", "vconcat"):
        for inner in spec.get(key, ()):
            yield from nodes(inner)
    if "spec" in spec:
        yield from nodes(spec["spec"])


def _channels(node: Spec) -> Iterator[Spec]:
    for channel in node.get("encoding", {}).values():
        yield from channel if isinstance(channel, list) else [channel]
    facet = node.get("facet", {})
    yield from [facet] if "field" in facet else facet.values()


def _visible(escape: re.Match[str]) -> str:
    if escape[0] in ("\\n", "\\r", "\\t"):
        return " "
    return escape[0] if escape[0] == "\\\\" else "\N{REPLACEMENT CHARACTER}"


def _back_up_colours(spec: Spec) -> None:
    """Tell labels apart by shape or dashes too, unless those already mean something else."""
    layers = [node for node in nodes(spec) if isinstance(node.get("mark"), dict)]
    taken = {key for layer in layers for key in (*layer["mark"], *layer.get("encoding", ()))}
    coloured = [
        layer
        for layer in layers
        if layer.get("encoding", {}).get("color", {}).get("type") == "nominal"
    ]
    points = [layer for layer in coloured if layer["mark"]["type"] in ("circle", "point")]
    lines = [layer for layer in coloured if layer["mark"]["type"] == "line"]
    channel, marked = ("shape", points) if points else ("strokeDash", lines)
    colours = [layer["encoding"]["color"] for layer in coloured]
    # Without a scale, the data are the colours themselves.
    fields = {each.get("field") if each.get("scale", {}) is not None else None for each in colours}
    if not marked or channel in taken or len(fields) > 1 or None in fields:
        return
    # Two channels share one key only if they list the same labels.
    domain = _labels(spec, colours[0])
    for colour in colours:
        colour["scale"] = colour.get("scale", {}) | {"domain": domain}
        if not points and colour.get("legend", {}) is not None:
            colour["legend"] = colour.get("legend", {}) | LINE_KEY
    scale = {"domain": domain} | ({} if points else {"range": _DASHES})
    for layer in marked:
        layer["encoding"][channel] = layer["encoding"]["color"] | {"scale": scale}
        if layer["mark"]["type"] == "circle":
            layer["mark"] |= {"type": "point", "filled": True}


def _labels(spec: Spec, channel: Spec) -> list[object]:
    """A nominal channel's labels, in the order in which it gives them colours."""
    if "domain" in channel.get("scale", {}):
        return channel["scale"]["domain"]
    field = channel["field"]
    rows = (row for node in nodes(spec) for row in node.get("data", {}).get("values", ()))
    order = channel.get("sort")
    first = order if isinstance(order, list) else []
    labels = list(dict.fromkeys([*first, *(row[field] for row in rows if field in row)]))
    if order == "ascending":
        labels.sort(key=lambda label: (label is not None, isinstance(label, str), label))
    return labels


def to_altair(spec: Spec) -> "alt.TopLevelMixin":
    """Altair will not join charts that have a `config`, so the theme goes into their parts."""
    from ogive.plots.joining import chart_of

    spec = {key: value for key, value in spec.items() if key != "config"}
    inner = {id(layer) for node in nodes(spec) for layer in node.get("layer", ())}
    for node in nodes(spec):
        _apply_theme(node)
        if ("layer" in node or "mark" in node) and id(node) not in inner:
            node.setdefault("view", dict(THEME["view"]))
    return chart_of(spec)


def _apply_theme(node: Spec) -> None:
    def style(channel: Spec, key: str, defaults: Spec) -> None:
        if channel.get(key, {}) is not None:
            channel[key] = defaults | channel.get(key, {})

    if isinstance(node.get("title"), str):
        node["title"] = THEME["title"] | {"text": node["title"]}
    if isinstance(node.get("mark"), dict) and node["mark"]["type"] != "text":
        node["mark"].setdefault("color", BLUE)
    for name, channel in node.get("encoding", {}).items():
        if not isinstance(channel, dict) or "type" not in channel:
            continue
        if name in ("x", "y"):
            numbers = THEME["axisQuantitative"] if channel["type"] == "quantitative" else {}
            style(channel, "axis", THEME["axis"] | numbers)
        elif name in KEYED_CHANNELS:
            style(channel, "legend", THEME["legend"])
        is_label = name in ("color", "fill") and channel["type"] == "nominal"
        if is_label and "scheme" not in (channel.get("scale") or {}):
            style(channel, "scale", {"range": THEME["range"]["category"]})
