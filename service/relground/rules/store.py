"""The rule database. A write is atomic, and on disk before its call returns."""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from relground.errors import NotFound, RuleConflict, StoreError, excerpt
from relground.rules.rule import Rule

SCHEMA = "0002"  # The newest revision in `migrations/versions`.
LOCK_SECONDS = 30

_state = sa.table("state", sa.column("version"), sa.column("rewritten"))
_rules = sa.table(
    "rules",
    *map(sa.column, ("position", "id", "key", "relation", "pattern", "match")),
    sa.column("suppresses", sa.JSON),
    sa.column("symmetric", sa.Boolean),
)
_terms = sa.table("terms", sa.column("type"), sa.column("terms", sa.JSON))
_vectors = sa.table("vectors", *map(sa.column, ("model", "key", "vector")))
_VERSION = sa.select(_state.c.version)


class Contents(NamedTuple):
    version: int
    rules: list[Rule]
    terms: dict[str, list[str]]


class RuleStore:
    """`location` is a file, a `sqlite:///` URL, or None for a database in memory.

    Vectors are cached under `model`, by the key of their rule.
    """

    def __init__(self, location: str | Path | None, model: str) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._name = "in memory" if location is None else str(location)
        file = None if location is None else database_file(str(location))
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file) if file else None),
            poolclass=sa.StaticPool,
            isolation_level="AUTOCOMMIT",  # Transactions are begun by hand, to choose their lock.
            connect_args={"check_same_thread": False, "timeout": LOCK_SECONDS},
        )
        with self._guarded():
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
            self._db = self._engine.connect()
            self._db.exec_driver_sql("PRAGMA synchronous = EXTRA")
        with self._transaction():
            current = self._schema() == SCHEMA
        if not current:
            with self._transaction("IMMEDIATE"):
                self._migrate()

    def close(self) -> None:
        self._db.close()
        self._engine.dispose()

    def version(self) -> int:
        with self._guarded():
            return self._version()

    def read(self) -> Contents:
        with self._transaction():
            rows = self._db.execute(sa.select(_rules).order_by(_rules.c.position))
            rules = [*map(_rule, rows)]
            terms = self._db.execute(sa.select(_terms).order_by(_terms.c.type))
            return Contents(self._version(), rules, {row.type: row.terms for row in terms})

    def added(self, since: int, count: int) -> tuple[int, list[Rule]] | None:
        """The version and the new rules, if nothing else changed since one that had `count`."""
        with self._transaction():
            version, rewritten = self._db.execute(sa.select(_state)).one()
            if not rewritten <= since <= version:
                return None
            query = sa.select(_rules).order_by(_rules.c.position).offset(count)
            return version, [*map(_rule, self._db.execute(query))]

    def vectors(self, keys: Sequence[str]) -> dict[str, bytes]:
        with self._transaction():
            return self._cached(keys)

    def cache_vectors(self, vectors: Mapping[str, bytes]) -> None:
        with self._transaction("IMMEDIATE"):
            self._cache(vectors)

    def add(self, rules: Sequence[Rule], vectors: Mapping[str, bytes]) -> tuple[list[Rule], int]:
        """The stored form of each rule, and the version that has them. None is stored twice."""
        with self._transaction("IMMEDIATE"):
            rows = self._among(sa.select(_rules), _rules.c.key, [rule.key for rule in rules])
            stored = {row.key: _rule(row) for row in rows}
            new = []
            for rule in rules:
                if rule.key not in stored:
                    stored[rule.key] = replace(rule, id=secrets.token_hex(6))
                    new.append(asdict(stored[rule.key]) | {"key": rule.key})
            if new:
                self._db.execute(sa.insert(_rules), new)
                self._cache(vectors)
            return [stored[rule.key] for rule in rules], self._next(
                only_adds=True
            ) if new else self._version()

    def replace(self, rule: Rule, vectors: Mapping[str, bytes]) -> int:
        with self._transaction("IMMEDIATE"):
            same = _rules.c.key == rule.key, _rules.c.id != rule.id
            if twin := self._db.scalar(sa.select(_rules.c.id).where(*same)):
                raise RuleConflict(f"rule {twin} is already the same; delete one of the two")
            change = sa.update(_rules).values(asdict(rule) | {"key": rule.key})
            self._cache(vectors)
            return self._change_rule(change, rule.id)

    def remove(self, rule_id: str) -> int:
        with self._transaction("IMMEDIATE"):
            return self._change_rule(sa.delete(_rules), rule_id)

    def set_terms(self, kind: str, terms: Sequence[str]) -> int:
        """Replace a type's list. An empty one removes it."""
        with self._transaction("IMMEDIATE"):
            had = self._db.execute(sa.delete(_terms).where(_terms.c.type == kind)).rowcount
            if terms:
                self._db.execute(sa.insert(_terms).values(type=kind, terms=list(terms)))
            elif not had:
                raise NotFound(f"there is no term list {excerpt(kind)}; list them to see the names")
            return self._next()

    def _change_rule(self, change: sa.Update | sa.Delete, rule_id: str) -> int:
        if not self._db.execute(change.where(_rules.c.id == rule_id)).rowcount:
            raise no_such_rule(rule_id)
        self._db.execute(sa.delete(_vectors).where(_vectors.c.key.not_in(sa.select(_rules.c.key))))
        return self._next()

    def _version(self) -> int:
        return int(self._db.execute(_VERSION).scalar_one())

    def _next(self, only_adds: bool = False) -> int:
        version = _state.c.version + 1
        rewritten = _state.c.rewritten if only_adds else version
        self._db.execute(sa.update(_state).values(version=version, rewritten=rewritten))
        return self._version()

    def _among(self, query: Any, column: Any, values: Sequence[str]) -> Iterator[Any]:
        for at in range(0, len(values), 500):  # A statement takes only so many parameters.
            yield from self._db.execute(query.where(column.in_(values[at : at + 500])))

    def _cached(self, keys: Sequence[str]) -> dict[str, bytes]:
        query = sa.select(_vectors).where(_vectors.c.model == self._model)
        return {row.key: row.vector for row in self._among(query, _vectors.c.key, keys)}

    def _cache(self, vectors: Mapping[str, bytes]) -> None:
        if new := vectors.keys() - self._cached(list(vectors)).keys():
            rows = [{"model": self._model, "key": key, "vector": vectors[key]} for key in new]
            self._db.execute(sa.insert(_vectors), rows)

    def _schema(self) -> str | None:
        tables = sa.inspect(self._db).get_table_names()
        if "alembic_version" in tables:
            return str(self._db.scalar(sa.text("SELECT version_num FROM alembic_version")))
        if tables:
            raise StoreError(f"{self._name} is another program's database; give a new file")
        return None

    def _migrate(self) -> None:
        # Alembic is slow to import, and most starts need no migration.
        from alembic import command, config, util

        settings = config.Config(attributes={"connection": self._db})
        folder = str(Path(__file__).parent / "migrations")
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise StoreError(
                f"{self._name} has schema {self._schema()}, and this release knows up to {SCHEMA}; "
                "upgrade relground"
            ) from error

    @contextmanager
    def _transaction(self, lock: str = "DEFERRED") -> Iterator[None]:
        with self._guarded():
            self._db.exec_driver_sql(f"BEGIN {lock}")
            try:
                yield
                self._db.exec_driver_sql("COMMIT")
            finally:
                self._db.connection.rollback()  # Does nothing after a commit.

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sa.exc.DBAPIError, OSError) as error:
            raise StoreError(
                f"cannot use the rule database {self._name} ({getattr(error, 'orig', error)}); "
                "check the file and its permissions, or give another"
            ) from error


def no_such_rule(rule_id: str) -> NotFound:
    return NotFound(f"there is no stored rule {excerpt(rule_id)}; list the rules to see their ids")


def database_file(location: str) -> Path:
    path = location.removeprefix("sqlite:///")
    if "://" in path or path in ("", ":memory:"):
        # The rest of a URL may hold a password.
        raise StoreError(
            f"cannot keep rules in {location.partition('://')[0]!r}; give a file or sqlite:///FILE"
        )
    return Path(path).expanduser().absolute()


def _rule(row: Any) -> Rule:
    return Rule(row.id, row.relation, row.pattern, row.match, tuple(row.suppresses), row.symmetric)
