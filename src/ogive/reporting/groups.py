"""The report's section on how the groups of `by` differ."""

from dataclasses import replace
from itertools import islice

from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.reporting.leads import ASKED, Lead, Topic
from ogive.reporting.links import Pairing
from ogive.reporting.screen import Screen
from ogive.reporting.telling import tell

_MOST_COMPARED = 5


def groups_compared(screen: Screen) -> Topic:
    """The columns in which the groups of `by` differ most."""
    brief = screen.brief
    leads: list[Lead] = []
    for by in (name for name in brief.by if name in screen.at):
        others = [n for n in screen.names if n not in brief.by and not brief.are_tied(n, by)]
        p_values = {name: screen.p_value[screen.at[by], screen.at[name]] for name in others}
        clear = [name for name in others if p_values[name] * len(others) < 0.05]
        clear.sort(key=lambda name: (name != brief.target, -round(screen.between(by, name), 9)))
        links = (Pairing(name, by, screen.between(by, name)) for name in clear)
        own = [
            replace(lead, size=ASKED + link.strength / 2)
            for link in islice(links, max(_MOST_COMPARED // len(brief.by), 2))
            if (lead := tell(brief, link))
        ]
        leads += own or _no_difference(screen, by, sorted(others, key=p_values.__getitem__))
    said = f"The columns in which the groups of {quoted(brief.by)} differ most, beyond chance."
    return Topic.of("Groups", [said], leads)


def _no_difference(screen: Screen, by: str, closest: list[str]) -> list[Lead]:
    if not closest or not (lead := tell(screen.brief, Pairing(closest[0], by, 0))):
        return []
    headline = f"The groups of '{by}' do not differ clearly in any column."
    message = f"{headline} The largest gap could be chance: {lead.headline}"
    finding = Finding("no_difference", "note", message, (closest[0], by))
    return [replace(lead, finding=finding, headline=headline, size=ASKED + 1)]
