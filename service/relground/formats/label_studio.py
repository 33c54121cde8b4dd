"""A task of Label Studio's JSON export, with its regions and the relations between them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from relground.errors import InvalidInput, excerpt
from relground.formats.native import own_id
from relground.formats.record import Links, Record
from relground.schema import Document, Mention, Name, parse


class _Region(BaseModel):
    start: int
    end: int
    text: str | None = None
    labels: list[Name] = []


class _Result(BaseModel):
    type: str
    id: str = ""
    value: dict[str, Any] = {}
    from_id: str = ""
    to_id: str = ""
    direction: Literal["right", "left", "bi"] = "right"
    labels: list[Name] | None = None


class _Annotation(BaseModel):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def label_studio_record(source: str, fields: Mapping[str, Any]) -> Record:
    """Of several annotations, the ground truth counts, or else the latest."""
    task, id_ = parse(_Task, fields), own_id(fields.get("id"))
    texts = {name: own for name, own in task.data.items() if isinstance(own, str)}
    if "text" not in texts and len(texts) != 1:
        raise InvalidInput('it is unclear which field is the text; call it "text"', "data")
    text = texts.get("text", next(iter(texts.values())))
    if not (done := [one for one in task.annotations if not one.was_cancelled]):
        return Record(source, parse(Document, {"text": text}), id_)
    results = max(reversed(done), key=lambda one: (one.ground_truth, one.updated_at or "")).result
    regions = {r.id: _mention(text, parse(_Region, r.value)) for r in results if r.type == "labels"}
    places, links = {name: place for place, name in enumerate(regions)}, Links({})
    for one in (result for result in results if result.type == "relation"):
        if not {one.from_id, one.to_id} <= places.keys():
            raise InvalidInput("a relation's region is missing; export the project again", "result")
        if not one.labels:
            raise InvalidInput("a relation has no label; give each arrow one", "result")
        ends = places[one.from_id], places[one.to_id]
        for pair in {"right": [ends], "left": [ends[::-1]], "bi": [ends, ends[::-1]]}[
            one.direction
        ]:
            links.relations.setdefault(pair, []).extend(one.labels)
    document = parse(Document, {"text": text, "entities": [*regions.values()]})
    return Record(source, document, id_, links=links)


def _mention(text: str, region: _Region) -> Mention:
    """Some of its versions count code points, and some UTF-16 units. The region's text tells."""
    kind = region.labels[0] if region.labels else None
    offsets = [region.start, region.end]
    if not _has(text, offsets, region):
        units = text.encode("utf-16-le")
        offsets = [len(units[: 2 * at].decode("utf-16-le", "ignore")) for at in offsets]
    if not _has(text, offsets, region):
        message = f"the offsets of {excerpt(region.text)} point at other words; label it again"
        raise InvalidInput(message, "result")
    return Mention(start=offsets[0], end=offsets[1], type=kind)


def _has(text: str, offsets: list[int], region: _Region) -> bool:
    found = text[slice(*offsets)]
    return region.text is None or region.text.replace("\\n", "\n").split() == found.split()
