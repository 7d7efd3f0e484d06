"""Joins things that are the same, unless their IDs say otherwise."""

from collections.abc import Mapping


class DisjointSets:
    """Disjoint sets of numbers. No set holds two different IDs from one database."""

    def __init__(self, ids: Mapping[int, Mapping[str, str]]) -> None:
        self._ids = dict(ids)
        self._parents: dict[int, int] = {}

    def root(self, member: int) -> int:
        """The smallest number in the member's set."""
        root = member
        while root in self._parents:
            root = self._parents[root]
        while member != root:
            self._parents[member], member = root, self._parents[member]
        return root

    def join(self, *members: int) -> bool:
        """Put all these in one set, or change nothing and say that their IDs conflict."""
        first, *others = sorted(set(map(self.root, members)))
        ids = dict(self._ids.get(first, {}))
        for other in others:
            for database, id_ in self._ids.get(other, {}).items():
                if ids.setdefault(database, id_) != id_:
                    return False
        self._ids[first] = ids
        self._parents.update(dict.fromkeys(others, first))
        return True
