"""What posting a rule reports, so that a user does not find it out late."""

from collections.abc import Iterator, Sequence

from relground.errors import InvalidInput, RuleConflict
from relground.model.bundle import Relation
from relground.results import RuleWarning
from relground.rules.index import RuleIndex
from relground.rules.listing import listed
from relground.rules.rule import Rule
from relground.rules.soft import Floats
from relground.text.terms import term_type
from relground.text.types import TAGGER_TYPES, Typing

# A rule reads backwards if, swapped, it is this near to one of its relation's rules,
BACKWARDS_SIMILARITY = 0.7
# and this much nearer than as written.
BACKWARDS_MARGIN = 0.15


class RuleChecker:
    """Checks rules against those in `index`, and against each other."""

    def __init__(
        self, index: RuleIndex, relations: Sequence[Relation], new: Sequence[Rule]
    ) -> None:
        self._index = index
        self._known = {relation.name: relation for relation in relations}
        self._types = {*TAGGER_TYPES, *map(term_type, index.terms.lists)}
        names = [*self._known, *index.by_relation, *(rule.relation for rule in new)]
        self._names = {*names}
        self._spellings = {name.casefold(): name for name in reversed(names)}
        self._symmetric = index.symmetric | {rule.relation for rule in new if rule.symmetric}
        self._symmetric |= {relation.name for relation in relations if relation.symmetric}
        self._backwards: dict[str, str] = {}
        self._by_wording = listed(index.by_wording, ((rule.parsed.wording, rule) for rule in new))

    def check(self, rule: Rule, both_ways: Floats, force: bool) -> None:
        """`both_ways` holds the rule's vector as written, then swapped."""
        name, first = rule.relation, self._spellings[rule.relation.casefold()]
        if name != first and name not in self._known and name not in self._index.by_relation:
            message = f"{name!r} differs only in case from the relation {first!r}; write that"
            raise InvalidInput(message, "relation")
        self._check_direction(rule, both_ways, force)

    def _check_direction(self, rule: Rule, both_ways: Floats, force: bool) -> None:
        """Refuse a rule that reads backwards or, if forced, keep that for its warnings."""
        relation = self._known.get(rule.relation)
        if relation is None or relation.name in self._symmetric:
            return
        types = rule.parsed.subject_type, rule.parsed.object_type
        backwards = not _takes(relation, *types) and _takes(relation, *types[::-1])
        own = self._index.by_relation.get(relation.name, [])
        if own and not backwards and _takes(relation, *types[::-1]):
            written, swapped = (both_ways @ self._index.vectors(relation.name).T).max(axis=1)
            backwards = swapped >= max(BACKWARDS_SIMILARITY, written + BACKWARDS_MARGIN)
        if backwards:
            swapped_text = rule.parsed.swapped().text
            message = f"{rule.pattern!r} reads {relation.name} backwards; use {swapped_text!r}"
            if not force:
                raise RuleConflict(f"{message}, or force it if it is meant", "pattern")
            self._backwards[rule.key] = f"{message} unless it is meant"

    def warnings(self, rule: Rule) -> Iterator[RuleWarning]:
        pattern = rule.parsed
        if message := self._backwards.get(rule.key):
            yield RuleWarning(rule.id, "backwards", message)
        for kind in sorted(
            {pattern.subject_type, pattern.object_type} - self._types - {None}, key=str
        ):
            yield RuleWarning(
                rule.id,
                "unknown_type",
                f"nothing finds the type {kind} in raw text; store a term list for it, or send "
                "terms or entities of that type",
            )
        for name in sorted(set(rule.suppresses) - self._names):
            message = f"there is no relation {name!r} to suppress; check its spelling"
            yield RuleWarning(rule.id, "unknown_relation", message)
        twins = (twin for twin in self._by_wording[pattern.wording] if self._clash(rule, twin))
        if twin := next(twins, None):
            yield RuleWarning(
                rule.id,
                "same_wording",
                f"the rule {twin.pattern!r} of {twin.relation} matches the same words, and both "
                "apply; delete the one that you do not mean",
            )

    def _clash(self, rule: Rule, twin: Rule) -> bool:
        ours, theirs = rule.parsed, twin.parsed
        if ours.subject_first != theirs.subject_first:
            if rule.relation != twin.relation or rule.relation in self._symmetric:
                return False
            theirs = theirs.swapped()
        elif (rule.relation, rule.match) == (twin.relation, twin.match):
            return False
        slots = (ours.subject_type, theirs.subject_type), (ours.object_type, theirs.object_type)
        return all(None in kinds or kinds[0] == kinds[1] for kinds in slots)


def _takes(relation: Relation, subject_type: str | None, object_type: str | None) -> bool:
    slots = (subject_type, relation.subject_types), (object_type, relation.object_types)
    return all(kind not in TAGGER_TYPES or Typing.certain([kind]).suits(own) for kind, own in slots)
