"""A user's rules and term lists: checked, encoded, stored, and kept current across processes."""

import json
import threading
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from relground.errors import BundleError, within
from relground.model.bundle import RULE_VECTORS, RULES, Bundle
from relground.model.session import Model
from relground.results import RuleWarning
from relground.rule_checks import RuleChecker
from relground.rules.index import EncodedRule, RuleIndex
from relground.rules.rule import Rule
from relground.rules.soft import Floats
from relground.rules.store import RuleStore, no_such_rule
from relground.schema import AddRulesRequest, NewRule, TermList, parse
from relground.text.terms import TermIndex, term_type

RuleLike = NewRule | Mapping[str, Any]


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


def encode_rules(model: Model, rules: Sequence[Rule], bundled: bool = False) -> list[Floats]:
    """For each rule, its `EncodedRule.encoding` in row 0, and that of its reverse in row 1."""
    readings = model.read_both_ways([rule.parsed.as_sentence() for rule in rules])
    if size := model.own_matcher:
        # A classifier's own matcher knows the bundle's rules, and the borrowed one takes new ones.
        for reading in readings:
            reading.vectors[:, slice(-size) if bundled else slice(-size, None)] = 0
    return [np.column_stack([reading.vectors, reading.denial]) for reading in readings]


def pack_rules(model: Model, rules: Mapping[Rule, bool]) -> dict[str, bytes]:
    """A bundle's two rule files, from its rules and whether each one acts."""
    lines = (json.dumps(asdict(rule) | {"acts": acts}) + "\n" for rule, acts in rules.items())
    encodings = encode_rules(model, list(rules), bundled=True)
    vectors = (both[0].astype("<f4").tobytes() for both in encodings)
    return {RULES: "".join(lines).encode(), RULE_VECTORS: b"".join(vectors)}


def unpack_rules(bundle: Bundle) -> list[EncodedRule]:
    try:
        rows = [json.loads(line) for line in bundle.files[RULES].splitlines()]
        vectors = np.frombuffer(bundle.files[RULE_VECTORS], "<f4").reshape(len(rows), -1)
        acting = [row.pop("acts") for row in rows]
        rules = [Rule(**row | {"suppresses": tuple(row["suppresses"])}) for row in rows]
    except (ValueError, KeyError, TypeError) as error:
        raise BundleError(f"the bundle's {RULES} is damaged ({error}); train it again") from error
    return [
        EncodedRule(rule, vector, from_user=False, acts=acts)
        for rule, vector, acts in zip(rules, vectors, acting, strict=True)
    ]


class Rulebook:
    """Nothing is stored from a call that raises."""

    def __init__(
        self, bundle: Bundle, model: Model, location: str | Path | None, extra: Iterable[RuleLike]
    ) -> None:
        self._relations = bundle.manifest.relations
        self._model = model
        self._fixed = unpack_rules(bundle)
        self._encodings: dict[str, Floats] = {}  # Of the stored rules, by key.
        self._lock = threading.Lock()
        self._index = RuleIndex(-1, self._fixed, {})
        rules = _checked_syntax(extra)
        encodings = self._vetted(rules, RuleChecker(self._index, self._relations, rules), False)
        self._fixed = [*map(EncodedRule, rules, encodings), *self._fixed]
        self._stored: dict[str, Rule] = {}
        self._store = RuleStore(location, bundle.weights_hash)

    def close(self) -> None:
        self._store.close()

    def current(self) -> RuleIndex:
        """The rules as they are now, whichever process changed them last."""
        return self._snapshot()[0]

    def list(self) -> RuleList:
        index, stored = self._snapshot()
        return RuleList([*stored.values()], index.version)

    def get(self, rule_id: str) -> Rule:
        """A stored rule, or any other that an answer can name."""
        if rule := next((r for r in self.current().rules if r.id == rule_id), None):
            return rule
        raise no_such_rule(rule_id)

    def add(self, rules: Iterable[RuleLike], *, force: bool = False) -> RulesWritten:
        """Store rules. One that exists already is returned as it is."""
        checked = _checked_syntax(rules)
        checker = RuleChecker(self.current(), self._relations, checked)
        encodings = self._vetted(checked, checker, force, self._encodings)
        written, version = self._store.add(checked, _as_bytes(checked, encodings))
        return RulesWritten(
            written, version, [w for rule in written for w in checker.warnings(rule)]
        )

    def replace(self, rule_id: str, rule: RuleLike, *, force: bool = False) -> RulesWritten:
        old, index = self.get(rule_id), self.current()
        new = replace(Rule.of(parse(NewRule, rule)), id=rule_id)
        others = [entry for entry in index.entries if entry.rule != old]
        checker = RuleChecker(RuleIndex(-1, others, index.term_lists), self._relations, [new])
        (both_ways,) = encode_rules(self._model, [new])
        checker.check_direction(new, both_ways[:, :-1], force)
        version = self._store.replace(new, _as_bytes([new], [both_ways[0]]))
        return RulesWritten([new], version, [*checker.warnings(new)])

    def remove(self, rule_id: str) -> int:
        """Delete a rule, and return the version without it."""
        return self._store.remove(rule_id)

    def terms(self) -> TermLists:
        index = self.current()
        return TermLists({kind: [*own] for kind, own in index.term_lists.items()}, index.version)

    def set_terms(self, kind: str, terms: Sequence[str]) -> TermLists:
        """Replace the term list of one type."""
        listed = [*dict.fromkeys(parse(TermList, {"terms": terms}).terms)]
        TermIndex({kind: listed})
        kind = term_type(kind)
        return TermLists({kind: listed}, self._store.set_terms(kind, listed))

    def remove_terms(self, kind: str) -> int:
        return self._store.set_terms(term_type(kind), [])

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
                    checker.check_direction(rule, both_ways[:, :-1], force)
        return [both_ways[0] for both_ways in encodings]

    def _snapshot(self) -> tuple[RuleIndex, dict[str, Rule]]:
        with self._lock:
            if self._store.version() != self._index.version:
                self._catch_up()
            return self._index, self._stored

    def _catch_up(self) -> None:
        if added := self._store.added(self._index.version, len(self._stored)):
            version, rules = added
            encodings = self._encodings_of(rules)
            entries = [EncodedRule(rule, encodings[rule.key]) for rule in rules]
            self._index = self._index.extended(version, entries)
            self._encodings = self._encodings | encodings
            self._stored = self._stored | {rule.id: rule for rule in rules}
            return
        version, rules, terms = self._store.read()
        # An unchanged rule keeps its object, and with it the key that it has worked out.
        rules = [old if (old := self._stored.get(r.id)) and old == r else r for r in rules]
        self._encodings = self._encodings_of(rules)
        entries = [EncodedRule(rule, self._encodings[rule.key]) for rule in rules]
        self._index = RuleIndex(version, self._fixed + entries, terms)
        self._stored = {rule.id: rule for rule in rules}

    def _encodings_of(self, rules: Sequence[Rule]) -> dict[str, Floats]:
        known = {
            rule.key: self._encodings[rule.key] for rule in rules if rule.key in self._encodings
        }
        cached = self._store.vectors([rule.key for rule in rules if rule.key not in known])
        known |= {key: np.frombuffer(vector, "<f4") for key, vector in cached.items()}
        # Rules that were stored while another model was in use.
        if missing := [rule for rule in rules if rule.key not in known]:
            encodings = [both_ways[0] for both_ways in encode_rules(self._model, missing)]
            self._store.cache_vectors(_as_bytes(missing, encodings))
            known |= zip((rule.key for rule in missing), encodings, strict=True)
        return known


def _checked_syntax(rules: Iterable[RuleLike]) -> Sequence[Rule]:
    checked = []
    for number, new in enumerate(parse(AddRulesRequest, {"rules": rules}).rules):
        with within("rules", number):
            checked.append(Rule.of(new))
    return checked


def _as_bytes(rules: Sequence[Rule], encodings: Sequence[Floats]) -> dict[str, bytes]:
    return {r.key: own.astype("<f4").tobytes() for r, own in zip(rules, encodings, strict=True)}
