"""The routes that keep rules and term lists."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from relground.errors import naming
from relground.formats.rules import parse_rules
from relground.http.worker import Served, StrictRoute
from relground.results import Change
from relground.rulebook import RuleList, RulesWritten, TermLists
from relground.rules.rule import Rule
from relground.rules.store import refuse_too_many_rules
from relground.schema import AddRulesRequest, File, NewRule, Rollback, TermList, refuse_too_many

router = APIRouter(prefix="/v1", route_class=StrictRoute)

Past = Annotated[int | None, Query(description="As they were at this version.")]
IfMatch = Annotated[str | None, Header(description="Only if the rule still has this ETag.")]


@dataclass(frozen=True)
class Version:
    rules_version: int


@dataclass(frozen=True)
class History:
    changes: list[Change]


def _etags(if_match: str | None) -> list[str]:
    if if_match in (None, "*"):
        return []
    # A proxy that compresses answers puts W/ in front of their tags.
    return [re.sub(r'^W/|"', "", tag.strip()) for tag in (if_match or "").split(",")]


@router.get("/rules")
def list_rules(extractor: Served, version: Past = None) -> RuleList:
    """The stored rules, oldest first."""
    return extractor.rules.list(version)


@router.post("/rules", status_code=201)
def add_rules(request: AddRulesRequest, extractor: Served) -> RulesWritten:
    """Store all of these rules, or none."""
    refuse_too_many(request.rules, "rules")
    return extractor.rules.add(request.rules, force=request.force)


@router.post("/rules/import", status_code=201)
def import_rules(file: File, extractor: Served, force: bool = False) -> RulesWritten:
    """Store all rules of a file, or none."""
    refuse_too_many_rules(file.text.count("SUBJ"))
    rules = parse_rules(Path(file.name), file.text)
    with naming("rules", lambda number: f"{file.name}, rule {number + 1}"):
        return extractor.rules.add(rules, force=force)


@router.get("/rules/history")
def history(
    extractor: Served,
    before: Annotated[int | None, Query(description="Only versions under this.")] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> History:
    """The changes to rules and term lists, newest first."""
    return History(extractor.rules.history(before=before, limit=limit))


@router.post("/rules/rollback")
def rollback(request: Rollback, extractor: Served) -> Version:
    """Bring back the rules and term lists of a version, as a new version."""
    return Version(extractor.rules.rollback(request.version))


@router.get("/rules/{id}")
def get_rule(id: str, extractor: Served, response: Response) -> Rule:
    """A stored rule, or one of the bundle's own, with its ETag."""
    rule = extractor.rules.get(id)
    response.headers["ETag"] = f'"{rule.etag}"'
    return rule


@router.put("/rules/{id}")
def replace_rule(
    id: str,
    rule: NewRule,
    extractor: Served,
    response: Response,
    force: bool = False,
    if_match: IfMatch = None,
) -> RulesWritten:
    written = extractor.rules.replace(id, rule, force=force, etag=_etags(if_match))
    response.headers["ETag"] = f'"{written.rules[0].etag}"'
    return written


@router.delete("/rules/{id}")
def delete_rule(id: str, extractor: Served, if_match: IfMatch = None) -> Version:
    return Version(extractor.rules.remove(id, etag=_etags(if_match)))


@router.get("/terms")
def list_terms(extractor: Served, version: Past = None) -> TermLists:
    return extractor.rules.terms(version)


@router.put("/terms/{type}")
def set_terms(type: str, listed: TermList, extractor: Served) -> TermLists:
    """Replace the term list of one entity type."""
    return extractor.rules.set_terms(type, listed.terms)


@router.post("/terms/{type}")
def add_terms(type: str, listed: TermList, extractor: Served) -> TermLists:
    """Add to the term list of one entity type."""
    return extractor.rules.add_terms(type, listed.terms)


@router.delete("/terms/{type}")
def delete_terms(type: str, extractor: Served) -> Version:
    return Version(extractor.rules.remove_terms(type))
