"""Every error that relground raises on purpose.

RelgroundError
├── InvalidInput        a request, rule or file that cannot be used as it is
│   └── LimitExceeded   input past a stated limit
├── RuleConflict        a rule that contradicts what is known
│   └── EditConflict    a rule that has changed since the caller read it
├── NotFound            no rule or term list under that name
├── BundleError         a bundle that is missing, damaged or disagrees with its source
├── StoreError          a rule database that cannot be reached or read
│   └── StaleRules      a version of the rules that cannot be had while it is away
├── Unauthorized        a server's key that is missing or wrong
├── Forbidden           a call that this caller may not make
├── Overloaded          a server whose queue is full
└── Unreachable         a server that the client cannot reach
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar


class RelgroundError(Exception):
    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500
    exit_code: ClassVar[int] = 1

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InvalidInput(RelgroundError):
    code, status, exit_code = "invalid_input", 422, 2


class LimitExceeded(InvalidInput):
    code, status = "limit_exceeded", 413


class RuleConflict(RelgroundError):
    code, status, exit_code = "rule_conflict", 409, 2


class EditConflict(RuleConflict):
    code, status = "edit_conflict", 412


class NotFound(RelgroundError):
    code, status, exit_code = "not_found", 404, 2


class BundleError(RelgroundError):
    code = "bad_bundle"


class StoreError(RelgroundError):
    code, status = "store_unavailable", 503


class StaleRules(StoreError):
    code = "stale_rules"


class Unauthorized(RelgroundError):
    code, status = "unauthorized", 401


class Forbidden(RelgroundError):
    code, status = "forbidden", 403


class Overloaded(RelgroundError):
    code, status = "overloaded", 429


class Unreachable(RelgroundError):
    code, status = "unreachable", 502


def field_path(parts: Sequence[str | int]) -> str:
    """`("rules", 0, "pattern")` as `rules[0].pattern`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in parts).removeprefix(".")


@contextmanager
def within(*parts: str | int) -> Iterator[None]:
    """Put the place of an item in front of the field that its error names."""
    try:
        yield
    except RelgroundError as error:
        error.field = field_path([*parts, error.field] if error.field else parts)
        raise


@contextmanager
def naming(
    listed: str, name: Callable[[int], str], part: Callable[[int, str], str] = lambda _, own: own
) -> Iterator[None]:
    """Where an error's field is in an item of the list `listed`, rename the item and its part."""
    try:
        yield
    except RelgroundError as error:
        if found := re.fullmatch(rf"{listed}\[(\d+)\]\.?(.*)", error.field or ""):
            number = int(found[1])
            error.field = ", ".join(filter(None, [name(number), part(number, found[2])]))
        raise


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of packages that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f"install relground with its {extra} extra: pip install '.[{extra}]'"
        raise RelgroundError(f"this needs {error.name}; {remedy}") from None


def excerpt(value: object, size: int = 60) -> str:
    """A value as an error message quotes it."""
    shown = repr(value)
    return shown if len(shown) <= size else f"{shown[: size - 1]}…"
