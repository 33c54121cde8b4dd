"""Other tools' JSON records, told apart by their fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, product
from typing import Annotated, Any

from pydantic import BaseModel, Field

from relground.errors import InvalidInput, excerpt, within
from relground.formats.label_studio import label_studio_record
from relground.formats.native import native_record, own_id
from relground.formats.record import LabelledInstance, Links, Record, label
from relground.schema import Document, Many, Mention, Name, TokenMention, parse
from relground.text.tokens import Tokens
from relground.text.words import Span


def entries(value: object) -> Iterator[object] | None:
    """The records of an array, or of FewRel's object of relations. None for a single record."""
    if isinstance(value, list):
        return iter(value)
    if isinstance(value, dict) and value and all(map(_is_fewrel_list, value.values())):
        return (
            one | {"relation": name} if isinstance(one, dict) else one
            for name, listed in value.items()
            for one in listed
        )
    return None


def _is_fewrel_list(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(v, dict) and "h" in v for v in value[:1])


def json_record(source: str, fields: object) -> Record:
    if not isinstance(fields, Mapping):
        raise InvalidInput(f'{excerpt(fields)} is no record; write an object, as {{"text": …}}')
    if "subj_start" in fields:
        return _tacred(source, fields)
    if "h" in fields and "t" in fields:
        return _opennre(source, fields)
    if "vertexSet" in fields:
        return _docred(source, fields)
    if "tokens" in fields and "relations" in fields:
        return _spert(source, fields)
    if isinstance(fields.get("data"), Mapping) and "text" not in fields:
        return label_studio_record(source, fields)
    return native_record(source, fields)


def _mention(tokens: Tokens, field: str, start: int, end: int, kind: str | None) -> Mention:
    with within(field):
        return tokens.mention(TokenMention(token_start=start, token_end=end, type=kind))


def _pair(source: str, fields: Mapping[str, Any], text: str, *ends: Mention) -> Record:
    given = {"text": text, "subject": ends[0], "object": ends[1]}
    pair = parse(LabelledInstance, given | {"relation": label(fields.get("relation"))})
    record = Record.of_pair(source, pair, own_id(fields.get("id")))
    first, second = (Span(end.start or 0, end.end or 0) for end in ends)
    if first.overlaps(second):  # Published sets have a few, which their users cannot mend.
        return replace(record, pair=None, links=Links({(0, 1): [pair.relation or "pair"]}))
    return record


def _one_name(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"tokens": fields["token"], **fields} if "token" in fields else {**fields}


class _Tacred(BaseModel):
    tokens: Many[str]
    subj_start: int
    subj_end: int
    subj_type: Name | None = None
    obj_start: int
    obj_end: int
    obj_type: Name | None = None


def _tacred(source: str, fields: Mapping[str, Any]) -> Record:
    """Also DualRE's variant. Ends are inclusive."""
    own = parse(_Tacred, _one_name(fields))
    tokens = Tokens(own.tokens)
    subject = _mention(tokens, "subj_start", own.subj_start, own.subj_end + 1, own.subj_type)
    object_ = _mention(tokens, "obj_start", own.obj_start, own.obj_end + 1, own.obj_type)
    return _pair(source, fields, tokens.text, subject, object_)


class _Placed(BaseModel):
    pos: tuple[int, int]
    type: Name | None = None


class _OpenNre(BaseModel):
    tokens: Many[str] | None = None
    text: str | None = None
    h: _Placed
    t: _Placed


_Occurrence = Annotated[list[int], Field(min_length=1)]


class _FewRelEnds(BaseModel):
    """A name, an id, and the tokens of each occurrence."""

    h: tuple[Any, Any, Annotated[list[_Occurrence], Field(min_length=1)]]
    t: tuple[Any, Any, Annotated[list[_Occurrence], Field(min_length=1)]]


def _opennre(source: str, fields: Mapping[str, Any]) -> Record:
    """`pos` counts characters where there is a `text`, as in OpenNRE, and else tokens."""
    given = _one_name(fields)
    if isinstance(fields["h"], list):
        for name, (*_, places) in parse(_FewRelEnds, fields):
            given[name] = {"pos": (places[0][0], places[0][-1] + 1)}
    own = parse(_OpenNre, given)
    ends = {"h": own.h, "t": own.t}
    if own.text is not None:
        mentions = (Mention(start=e.pos[0], end=e.pos[1], type=e.type) for e in ends.values())
        return _pair(source, fields, own.text, *mentions)
    if own.tokens is None:
        raise InvalidInput('the record has no "token" and no "text"; add one')
    tokens = Tokens(own.tokens)
    mentions = (_mention(tokens, name, *end.pos, end.type) for name, end in ends.items())
    return _pair(source, fields, tokens.text, *mentions)


class _SpertEntity(BaseModel):
    start: int
    end: int
    type: Name | None = None


class _SpertRelation(BaseModel):
    type: Name
    head: int
    tail: int


class _Spert(BaseModel):
    tokens: Many[str]
    entities: Many[_SpertEntity]
    relations: Many[_SpertRelation]


def _spert(source: str, fields: Mapping[str, Any]) -> Record:
    own = parse(_Spert, fields)
    tokens, links = Tokens(own.tokens), Links({})
    entities = [_mention(tokens, "entities", e.start, e.end, e.type) for e in own.entities]
    for one in own.relations:
        _check_places(entities, "relations", one.head, one.tail)
        links.relations.setdefault((one.head, one.tail), []).append(one.type)
    document = parse(Document, {"text": tokens.text, "entities": entities})
    return Record(source, document, own_id(fields.get("orig_id")), links=links)


class _DocRedMention(_Placed):
    sent_id: int


class _DocRedLabel(BaseModel):
    h: int
    t: int
    r: Name
    evidence: list[int] = []


class _DocRed(BaseModel):
    sents: Many[list[str]]
    vertices: Many[list[_DocRedMention]] = Field(alias="vertexSet")
    labels: Many[_DocRedLabel] | None = None


def _docred(source: str, fields: Mapping[str, Any]) -> Record:
    """A fact labels its entities' mentions that share a sentence of its evidence, if it has any."""
    own = parse(_DocRed, fields)
    tokens = Tokens(token for sentence in own.sents for token in sentence)
    firsts = [0, *accumulate(map(len, own.sents))]
    entities: list[Mention] = []
    places: dict[tuple[int, int], int] = {}  # A span that is listed twice is one mention.
    vertices: list[dict[int, int]] = []  # For each, the sentence of each mention, by its place.
    for vertex in own.vertices:
        vertices.append({})
        for one in vertex:
            _check_places(own.sents, "vertexSet", one.sent_id)
            span = firsts[one.sent_id] + one.pos[0], firsts[one.sent_id] + one.pos[1]
            if places.setdefault(span, len(entities)) == len(entities):
                entities.append(_mention(tokens, "vertexSet", *span, one.type))
            vertices[-1][places[span]] = one.sent_id
    relations: dict[tuple[int, int], list[str]] = {}
    unsure, beyond = set[tuple[int, int]](), 0
    for fact in own.labels or ():
        _check_places(vertices, "labels", fact.h, fact.t)
        ends = product(vertices[fact.h].items(), vertices[fact.t].items())
        sentences = {(h, t): first if first == second else None for (h, first), (t, second) in ends}
        stated = [
            pair
            for pair, at in sentences.items()
            if at is not None and (at in fact.evidence or not fact.evidence)
        ]
        for pair in stated:
            relations.setdefault(pair, []).append(fact.r)
        unsure.update(sentences)
        beyond += not stated
    links = None if own.labels is None else Links(relations, unsure - relations.keys(), beyond)
    document = parse(Document, {"text": tokens.text, "entities": entities})
    return Record(source, document, own_id(fields.get("title")), links=links)


def _check_places(items: Sequence[object], field: str, *places: int) -> None:
    for place in places:
        if not 0 <= place < len(items):
            raise InvalidInput(
                f"{place} is no place in a list of {len(items)}; count from 0", field
            )
