"""A user's rules and term lists: checked, encoded and stored."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from relground.errors import within
from relground.follower import Follower
from relground.model.bundle import Bundle
from relground.model.session import Model
from relground.results import Change, RuleWarning
from relground.rule_checks import RuleChecker
from relground.rule_vectors import as_bytes, encode_rules, unpack_rules
from relground.rules.index import EncodedRule, RuleIndex
from relground.rules.rule import Rule
from relground.rules.soft import Floats
from relground.rules.store import Contents, RuleStore, no_such_rule, refuse_too_many_rules
from relground.schema import AddRulesRequest, NewRule, TermList, parse
from relground.text.terms import TermIndex, term_type

RuleLike = NewRule | Mapping[str, Any]
ETags = str | Sequence[str]


@dataclass(frozen=True)
class RuleList:
    rules: list[Rule]
    rules_version: int


@dataclass(frozen=True)
class RulesWritten(RuleList):
    warnings: list[RuleWarning]


@dataclass(frozen=True)
class TermLists:
    terms: dict[str, list[str]]
    rules_version: int


class Draft(NamedTuple):
    """Rules that are not stored, and the index without and with them."""

    entries: list[EncodedRule]
    warnings: list[RuleWarning]
    before: RuleIndex
    after: RuleIndex


class Rulebook:
    """Nothing is stored from a call that raises, unless the database broke off while committing."""

    def __init__(
        self, bundle: Bundle, model: Model, location: str | Path | None, extra: Iterable[RuleLike]
    ) -> None:
        self._relations = bundle.manifest.relations
        self._model = model
        fixed = unpack_rules(bundle)
        if rules := _checked_syntax(extra):
            checker = RuleChecker(RuleIndex(-1, fixed, TermIndex({})), self._relations, rules)
            fixed = [*map(EncodedRule, rules, self._vetted(rules, checker, False)), *fixed]
        self._store = RuleStore(location, bundle.weights_hash)
        self._follower = Follower(self._store, model, fixed)

    def close(self) -> None:
        self._follower.close()
        self._store.close()

    @property
    def reachable(self) -> bool:
        """Whether the database answered when last asked. If not, the last rules stay in use."""
        return self._follower.reachable

    def current(self) -> RuleIndex:
        """The rules that a request is answered from now, whichever process changed them last."""
        return self._follower.current().rules

    def in_use(self) -> tuple[int, int]:
        """How many stored rules `current` has, and its version."""
        index, stored = self._follower.current()
        return len(stored), index.version

    def wait_for(self, version: int) -> None:
        """Return once `current` has this version or a later one."""
        self._follower.wait_for(version)

    def index_of(self, contents: Contents) -> RuleIndex:
        """With these in place of the stored rules and term lists."""
        return self._follower.built(contents).rules

    def draft(self, rules: Iterable[RuleLike], replaces: str | None = None) -> Draft:
        """What storing these would give, in place of the rule `replaces`, if any."""
        checked, (index, stored) = _checked_syntax(rules), self._follower.latest()
        if replaces is not None and replaces not in stored:
            raise no_such_rule(replaces)
        others = index.without(stored[replaces]) if replaces else index
        checker = RuleChecker(others, self._relations, checked)
        entries = [*map(EncodedRule, checked, self._vetted(checked, checker, True))]
        keys = {entry.rule.key for own, entry in stored.items() if own != replaces}
        after = others.extended(index.version, [e for e in entries if e.rule.key not in keys])
        return Draft(entries, _warnings(checker, checked), index, after)

    def get(self, rule_id: str) -> Rule:
        """A stored rule, or any other that an answer can name."""
        rules = self._follower.latest().rules.rules
        if rule := next((rule for rule in rules if rule.id == rule_id), None):
            return rule
        raise no_such_rule(rule_id)

    def add(self, rules: Iterable[RuleLike], *, force: bool = False) -> RulesWritten:
        """Store rules. One that exists already is returned as it is."""
        checked, (index, stored) = _checked_syntax(rules), self._follower.latest()
        checker = RuleChecker(index, self._relations, checked)
        same_words = (
            own for rule in checked for own in index.by_wording.get(rule.parsed.wording, ())
        )
        existing = {rule.key for rule in same_words if rule.id in stored}
        refuse_too_many_rules(len(stored) + len({rule.key for rule in checked} - existing))
        encodings = self._vetted(checked, checker, force, existing)
        written, version = self._store.add(checked, as_bytes(checked, encodings))
        return RulesWritten(written, self._applied(version), _warnings(checker, written))

    def replace(
        self, rule_id: str, rule: RuleLike, *, force: bool = False, etag: ETags = ()
    ) -> RulesWritten:
        """Given the `etag` of the rule as you read it, this fails if it has changed since."""
        index, stored = self._follower.latest()
        if rule_id not in stored:
            raise no_such_rule(rule_id)
        new = replace(Rule.of(parse(NewRule, rule)), id=rule_id)
        checker = RuleChecker(index.without(stored[rule_id]), self._relations, [new])
        (both_ways,) = encode_rules(self._model, [new])
        checker.check(new, both_ways[:, :-1], force)
        version = self._store.replace(new, as_bytes([new], [both_ways[0]]), as_etags(etag))
        return RulesWritten([new], self._applied(version), _warnings(checker, [new]))

    def remove(self, rule_id: str, *, etag: ETags = ()) -> int:
        """Delete a rule, and return the version without it."""
        return self._applied(self._store.remove(rule_id, as_etags(etag)))

    def history(self, *, before: int | None = None, limit: int = 100) -> list[Change]:
        """The changes, newest first, from just under the version `before`."""
        return self._store.history(before, limit)

    def rollback(self, version: int) -> int:
        """Bring back the rules and term lists of a version, as a new one, and return that."""
        return self._applied(self._store.roll_back(version))

    def terms(self, version: int | None = None) -> TermLists:
        """As they are, or as they were."""
        if version is not None:
            return TermLists(self._store.read(version).terms, version)
        index = self._follower.latest().rules
        return TermLists({kind: [*own] for kind, own in index.terms.lists.items()}, index.version)

    def set_terms(self, kind: str, terms: Sequence[str]) -> TermLists:
        """Replace the term list of one type."""
        return self._write_terms(kind, terms, keep=False)

    def add_terms(self, kind: str, terms: Sequence[str]) -> TermLists:
        return self._write_terms(kind, terms, keep=True)

    def remove_terms(self, kind: str) -> int:
        return self._applied(self._store.set_terms(term_type(kind), [], keep=False)[1])

    def list(self, version: int | None = None) -> RuleList:
        """The stored rules, oldest first: as they are, or as they were."""
        if version is not None:
            return RuleList(self._store.read(version).rules, version)
        index, stored = self._follower.latest()
        return RuleList([entry.rule for entry in stored.values()], index.version)

    def _write_terms(self, kind: str, terms: Sequence[str], keep: bool) -> TermLists:
        checked = parse(TermList, {"terms": terms}).terms
        TermIndex({kind: checked})
        listed, version = self._store.set_terms(term_type(kind), checked, keep)
        return TermLists({term_type(kind): listed}, self._applied(version))

    def _applied(self, version: int) -> int:
        self._follower.refreshed()
        return version

    def _vetted(
        self,
        rules: Sequence[Rule],
        checker: RuleChecker,
        force: bool,
        existing: Container[str] = (),
    ) -> Sequence[Floats]:
        encodings = encode_rules(self._model, rules)
        for number, (rule, both_ways) in enumerate(zip(rules, encodings, strict=True)):
            if rule.key not in existing:
                with within("rules", number):
                    checker.check(rule, both_ways[:, :-1], force)
        return [both_ways[0] for both_ways in encodings]


def as_etags(etag: ETags) -> Sequence[str]:
    return [etag] if isinstance(etag, str) else etag


def _warnings(checker: RuleChecker, rules: Sequence[Rule]) -> list[RuleWarning]:
    return [warning for rule in rules for warning in checker.warnings(rule)]


def _checked_syntax(rules: Iterable[RuleLike]) -> Sequence[Rule]:
    checked = []
    listed = parse(AddRulesRequest, {"rules": rules}).rules
    refuse_too_many_rules(len(listed))
    for number, new in enumerate(listed):
        with within("rules", number):
            checked.append(Rule.of(new))
    return checked
