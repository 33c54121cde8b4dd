"""Stored rules and term lists, with their history. A write is atomic, and durable on return.

A row holds from the version `since`. When it ends, it moves to its table's `old_` twin, with the
first version that lacks it as `until`.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from relground import limits
from relground.errors import EditConflict, NotFound, RuleConflict, excerpt
from relground.results import Action, Change
from relground.rules.database import Database
from relground.rules.rule import Rule


def _with_twin(name: str, *columns: tuple[str, Any]) -> tuple[sa.TableClause, sa.TableClause]:
    columns += (("since", sa.BigInteger),)
    return (
        sa.table(name, *(sa.column(*one) for one in columns)),
        sa.table(f"old_{name}", *(sa.column(*one) for one in (*columns, ("until", sa.BigInteger)))),
    )


_rules, _old_rules = _with_twin(
    "rules",
    ("position", sa.Integer),
    *((name, sa.Text) for name in ("id", "key", "relation", "pattern", "match")),
    ("suppresses", sa.JSON),
    ("symmetric", sa.Boolean),
)
_terms, _old_terms = _with_twin("terms", ("type", sa.Text), ("terms", sa.JSON))
_OLD = {_rules: _old_rules, _terms: _old_terms}
_state = sa.table("state", sa.column("version"), sa.column("rewritten"))
_changes = sa.table("changes", *map(sa.column, ("version", "time", "action", "summary")))
_vectors = sa.table("vectors", *map(sa.column, ("model", "key", "vector")))


class Contents(NamedTuple):
    version: int
    rules: list[Rule]
    terms: dict[str, list[str]]


class RuleStore:
    """Vectors are cached under `model`, by the key of their rule."""

    def __init__(self, location: str | Path | None, model: str) -> None:
        self._model = model
        self.database = Database(location)

    def close(self) -> None:
        self.database.close()

    def read(self, version: int | None = None) -> Contents:
        """As they are, or as they were at `version`."""
        with self.database.transaction() as db:
            rules, terms = _rows(db, _rules, version), _rows(db, _terms, version)
            return Contents(
                _version(db) if version is None else version,
                [*map(_rule, sorted(rules, key=lambda row: row.position))],
                {row.type: row.terms for row in sorted(terms, key=lambda row: row.type)},
            )

    def added(self, since: int) -> tuple[int, list[Rule]] | None:
        """The version and the new rules, if nothing else has changed."""
        with self.database.transaction() as db:
            version, rewritten = db.execute(sa.select(_state)).one()
            if not rewritten <= since <= version:
                return None
            rows = db.execute(sa.select(_rules).where(_rules.c.since > since))
            return version, [*map(_rule, sorted(rows, key=lambda row: row.position))]

    def history(self, before: int | None, limit: int) -> list[Change]:
        with self.database.transaction() as db:
            query = sa.select(_changes).order_by(_changes.c.version.desc()).limit(limit)
            if before is not None and before <= _version(db):
                query = query.where(_changes.c.version < max(before, 0))
            return [Change(v, datetime.fromisoformat(t), a, s) for v, t, a, s in db.execute(query)]

    def vectors(self, keys: Sequence[str]) -> dict[str, bytes]:
        with self.database.transaction() as db:
            return self._cached(db, keys)

    def cache_vectors(self, vectors: Mapping[str, bytes]) -> None:
        with self.database.transaction(write=True) as db:
            self._cache(db, vectors)

    def add(self, rules: Sequence[Rule], vectors: Mapping[str, bytes]) -> tuple[list[Rule], int]:
        """The stored form of each rule, and the version that has them. None is stored twice."""
        with self.database.transaction(write=True) as db:
            rows = _among(db, sa.select(_rules), _rules.c.key, [rule.key for rule in rules])
            stored = {row.key: _rule(row) for row in rows}
            new = []
            for rule in rules:
                if rule.key not in stored:
                    stored[rule.key] = replace(rule, id=secrets.token_hex(6))
                    new.append(asdict(stored[rule.key]) | {"key": rule.key})
            if new:
                count = db.scalar(sa.select(sa.func.count()).select_from(_rules)) or 0
                refuse_too_many_rules(count + len(new))
                first, more = new[0], f" and {len(new) - 1:,} more" * (len(new) > 1)
                version = _next(db, "add", f"{first['relation']}: {first['pattern']}{more}")
                db.execute(sa.insert(_rules), [row | {"since": version} for row in new])
                self._cache(db, vectors)
            return [stored[rule.key] for rule in rules], _version(db)

    def replace(self, rule: Rule, vectors: Mapping[str, bytes], etags: Sequence[str]) -> int:
        """With `etags`, only if the stored rule has one of them. So does `remove`."""
        with self.database.transaction(write=True) as db:
            old = _unchanged(db, rule.id, etags)
            same = _rules.c.key == rule.key, _rules.c.id != rule.id
            if twin := db.scalar(sa.select(_rules.c.id).where(*same)):
                raise RuleConflict(f"rule {twin} is already the same; delete one of the two")
            version = _next(db, "replace", f"{rule.relation}: {rule.pattern}")
            _end_rules(db, [old], version)
            place = {"key": rule.key, "position": old.position, "since": version}
            db.execute(sa.insert(_rules), [asdict(rule) | place])
            self._cache(db, vectors)
            return version

    def remove(self, rule_id: str, etags: Sequence[str]) -> int:
        with self.database.transaction(write=True) as db:
            old = _unchanged(db, rule_id, etags)
            version = _next(db, "remove", f"{old.relation}: {old.pattern}")
            _end_rules(db, [old], version)
            return version

    def set_terms(self, kind: str, terms: Sequence[str], keep: bool) -> tuple[list[str], int]:
        """Replace a type's list or, with `keep`, add to it. An empty one removes it."""
        with self.database.transaction(write=True) as db:
            old = db.execute(sa.select(_terms).where(_terms.c.type == kind)).all()
            if not (old or terms):
                raise NotFound(f"there is no term list {excerpt(kind)}; list them to see the names")
            listed = [*dict.fromkeys([*(old[0].terms if old and keep else ()), *terms])]
            limits.refuse_past(limits.TERMS, len(listed), "terms", "shorten the list", "terms")
            if old and old[0].terms == listed:
                return listed, _version(db)
            version = _next(db, "terms", f"{kind}: {len(listed):,} terms")
            _end(db, _terms, "type", old, version)
            if listed:
                db.execute(sa.insert(_terms).values(type=kind, terms=listed, since=version))
            return listed, version

    def roll_back(self, target: int) -> int:
        """Make a new version that has the rules and term lists of `target`."""
        with self.database.transaction(write=True) as db:
            wanted = {table: _rows(db, table, target) for table in (_rules, _terms)}
            version = _next(db, "rollback", f"to version {target}")
            _end_rules(db, [row for row in _rows(db, _rules) if row.since > target], version)
            newer = [row for row in _rows(db, _terms) if row.since > target]
            _end(db, _terms, "type", newer, version)
            for table, name in ((_rules, "id"), (_terms, "type")):
                kept = {*db.scalars(sa.select(table.c[name]))}
                if back := [
                    row._asdict() for row in wanted[table] if row._mapping[name] not in kept
                ]:
                    db.execute(sa.insert(table), [row | {"since": version} for row in back])
            return version

    def _cached(self, db: sa.Connection, keys: Sequence[str]) -> dict[str, bytes]:
        query = sa.select(_vectors).where(_vectors.c.model == self._model)
        return {row.key: row.vector for row in _among(db, query, _vectors.c.key, keys)}

    def _cache(self, db: sa.Connection, vectors: Mapping[str, bytes]) -> None:
        if new := vectors.keys() - self._cached(db, list(vectors)).keys():
            rows = [{"model": self._model, "key": key, "vector": vectors[key]} for key in new]
            db.execute(sa.insert(_vectors), rows)


def refuse_too_many_rules(count: int) -> None:
    limits.refuse_past(limits.RULES, count, "rules", "keep fewer", "rules")


def no_such_rule(rule_id: str) -> NotFound:
    return NotFound(f"there is no stored rule {excerpt(rule_id)}; list the rules to see their ids")


def _version(db: sa.Connection) -> int:
    return int(db.execute(sa.select(_state.c.version)).scalar_one())


def _next(db: sa.Connection, action: Action, summary: str) -> int:
    version = _version(db) + 1
    rewritten = _state.c.rewritten if action == "add" else version
    db.execute(sa.update(_state).values(version=version, rewritten=rewritten))
    change = {"time": datetime.now(UTC).isoformat(), "action": action, "summary": summary}
    db.execute(sa.insert(_changes), [change | {"version": version}])
    return version


def _rows(db: sa.Connection, table: sa.TableClause, version: int | None = None) -> list[Any]:
    if version is None:
        return [*db.execute(sa.select(table))]
    first, last = db.execute(sa.select(sa.func.min(_changes.c.version))).scalar_one(), _version(db)
    if not first <= version <= last:
        raise NotFound(f"there is no such version; the history has {first} to {last}", "version")
    old = _OLD[table].c
    ended = sa.select(*(old[name] for name in table.c.keys()))  # noqa: SIM118
    return [
        *db.execute(sa.select(table).where(table.c.since <= version)),
        *db.execute(ended.where(old.since <= version, old.until > version)),
    ]


def _unchanged(db: sa.Connection, rule_id: str, etags: Sequence[str]) -> Any:
    if not (row := db.execute(sa.select(_rules).where(_rules.c.id == rule_id)).first()):
        raise no_such_rule(rule_id)
    if etags and _rule(row).etag not in etags:
        raise EditConflict(f"rule {rule_id} has changed since you read it; read it again")
    return row


def _end(db: sa.Connection, table: sa.TableClause, name: str, rows: Sequence[Any], at: int) -> None:
    if rows:
        db.execute(sa.insert(_OLD[table]), [row._asdict() | {"until": at} for row in rows])
        _among(db, sa.delete(table), table.c[name], [row._mapping[name] for row in rows])


def _end_rules(db: sa.Connection, rows: Sequence[Any], at: int) -> None:
    _end(db, _rules, "id", rows, at)
    _among(db, sa.delete(_vectors), _vectors.c.key, [row.key for row in rows])


def _among(db: sa.Connection, statement: Any, column: Any, values: Sequence[str]) -> list[Any]:
    """Run it on the rows that have one of these values, and give any that it selects."""
    results: Iterator[sa.CursorResult[Any]] = (
        db.execute(statement.where(column.in_(values[at : at + 500])))
        for at in range(0, len(values), 500)  # A statement takes only so many parameters.
    )
    return [row for result in results if result.returns_rows for row in result]


def _rule(row: Any) -> Rule:
    return Rule(row.id, row.relation, row.pattern, row.match, tuple(row.suppresses), row.symmetric)
