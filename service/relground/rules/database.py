"""Connections to the rule database, SQLite or PostgreSQL, and the version of its schema."""

import re
import sqlite3
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from relground.errors import InvalidInput, StoreError

SCHEMA = "0003"  # The newest revision in `migrations/versions`.
LOCK_SECONDS = 30
_SILENT_SECONDS = 3  # A database that says nothing for this long counts as away.

_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://")
_POSTGRES_OPTIONS = {
    "application_name": "relground",
    "connect_timeout": str(_SILENT_SECONDS),
    "tcp_user_timeout": str(1000 * _SILENT_SECONDS),
    "keepalives_idle": str(_SILENT_SECONDS),
    "keepalives_interval": "1",
}
# Writers take turns. Settings end with the transaction, so a pooler may stand in between.
_POSTGRES_WRITE = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '{LOCK_SECONDS}s';
SET LOCAL idle_in_transaction_session_timeout = '{LOCK_SECONDS // 2}s';
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({int.from_bytes(b"relgrnd")})"""
_BEGIN = {  # To read, and to write.
    "sqlite": ("BEGIN DEFERRED", "BEGIN IMMEDIATE"),
    "postgresql": ("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", _POSTGRES_WRITE),
}


def resolved(location: str) -> str:
    """The same database, from any working folder."""
    if _POSTGRES.match(location):
        return location
    path = location.removeprefix("sqlite:///")
    if "://" in path or path in ("", ":memory:"):
        # The rest of a URL may hold a password.
        raise StoreError(
            f"cannot keep rules in {location.partition('://')[0]!r}; give a file, sqlite:///FILE "
            "or postgresql://HOST/DATABASE"
        )
    return str(Path(path).expanduser().absolute())


class Database:
    """`location` is a file, a `sqlite:///` or `postgresql://` URL, or None for one in memory."""

    def __init__(self, location: str | Path | None) -> None:
        where = None if location is None else resolved(str(location))
        self.remote = bool(where and _POSTGRES.match(where))
        self.name = "on PostgreSQL" if self.remote else where or "in memory"
        # Transactions are begun by hand, to choose their lock.
        options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "poolclass": sa.QueuePool}
        with self._guarded():
            if where:
                if not self.remote:
                    Path(where).parent.mkdir(parents=True, exist_ok=True)
                # A check of the version must not queue behind writers.
                engine = _postgres if self.remote else _sqlite
                self._engine, self._watch = engine(where, options), engine(where, options)
            else:
                self._engine = self._watch = _sqlite(None, options)
        self._migrated = False
        try:
            with self.transaction() as db:
                current = self._schema(db) == SCHEMA
            if not current:
                with self.transaction(write=True) as db:
                    self._migrate(db)
        except StoreError:
            self.close()
            raise
        self._migrated = True

    def close(self) -> None:
        self._engine.dispose()
        self._watch.dispose()

    def leave_connections(self) -> None:
        """After a fork, they are the parent's."""
        self._engine.dispose(close=False)
        self._watch.dispose(close=False)

    def version(self, patient: bool = True) -> int:
        """Of the rules. A database that is locked or silent fails this within a few seconds."""
        if not self.remote:
            return self._version(patient)
        # A frozen server keeps its connections open, and the driver has no timeout for that.
        answer = Future[int]()

        def ask() -> None:
            try:
                answer.set_result(self._version(patient))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        with self._guarded():
            if not wait([answer], _SILENT_SECONDS).done:
                raise TimeoutError(f"no answer in {_SILENT_SECONDS} seconds")
        return answer.result()

    def _version(self, patient: bool) -> int:
        """Every request on SQLite asks, so this goes straight to the driver."""
        with self._guarded(), closing(self._watch.raw_connection()) as connection:
            cursor = connection.cursor()
            if not self.remote:
                cursor.execute(f"PRAGMA busy_timeout = {1000 * _SILENT_SECONDS * patient}")
            cursor.execute("SELECT version FROM state")
            return int(cursor.fetchall()[0][0])

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sa.Connection]:
        if self.remote and self._migrated:
            self.version()  # To fail now, rather than hang, if it has frozen.
        with self._guarded(), self._engine.connect() as db:
            if write and not self.remote:
                db.exec_driver_sql("PRAGMA synchronous = EXTRA")
            db.exec_driver_sql(_BEGIN[db.dialect.name][write])
            yield db  # On an error, the pool rolls back.
            db.exec_driver_sql("COMMIT")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DataError:
            raise InvalidInput("PostgreSQL cannot store the character NUL; remove it") from None
        except Exception as error:
            cause = getattr(error, "orig", error)
            from_driver = isinstance(cause, sqlite3.Error) or "psycopg" in type(cause).__module__
            if not (from_driver or isinstance(error, OSError | sa.exc.TimeoutError)):
                raise
            check = "the server and the URL" if self.remote else "the file and its permissions"
            first_line = str(cause).partition("\n")[0]  # Further ones may quote a row.
            raise StoreError(
                f"cannot use the rule database {self.name} ({first_line}); check {check}"
            ) from error

    def _schema(self, db: sa.Connection) -> str | None:
        tables = {*sa.inspect(db).get_table_names()}
        if tables and not tables >= {"alembic_version", "rules", "state"}:
            raise StoreError(f"the database {self.name} is another program's; give an empty one")
        return db.scalar(sa.text("SELECT version_num FROM alembic_version")) if tables else None

    def _migrate(self, db: sa.Connection) -> None:
        # Alembic is slow to import, and most starts need no migration.
        from alembic import command, config, util

        settings = config.Config(attributes={"connection": db})
        folder = str(Path(__file__).parent / "migrations")
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise StoreError(
                f"the database {self.name} has schema {self._schema(db)}, and this release knows "
                f"up to {SCHEMA}; upgrade relground"
            ) from error


def _sqlite(file: str | None, options: dict[str, Any]) -> sa.Engine:
    return sa.create_engine(
        sa.URL.create("sqlite", database=file),
        pool_size=1,
        max_overflow=-1 if file else 0,  # One in memory is its only connection.
        connect_args={"check_same_thread": False, "timeout": LOCK_SECONDS},
        **options,
    )


def _postgres(location: str, options: dict[str, Any]) -> sa.Engine:
    try:
        url = sa.make_url(location).set(drivername="postgresql+psycopg")
    except ValueError:
        remedy = "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        raise StoreError(f"the rule database's URL cannot be read; {remedy}") from None
    if "@" in (url.host or ""):  # An error about this host would show the password's end.
        raise StoreError("the rule database's password holds an @; write it as %40")
    return sa.create_engine(
        url.set(query={**_POSTGRES_OPTIONS, **url.query}),
        pool_size=2,
        max_overflow=4,
        pool_pre_ping=True,
        connect_args={"prepare_threshold": None},
        **options,
    )
