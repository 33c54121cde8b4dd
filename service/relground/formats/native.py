"""Our own records: an object with a text, or a table's row."""

import difflib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from relground.errors import InvalidInput
from relground.formats.record import LabelledInstance, Record, label
from relground.schema import Document, RelationName, TokenDocument, TokenInstance, parse
from relground.text.tokens import text_document, text_instance

_ENDS = "subject", "object"
_PARTS = "type", "start", "end"
COLUMNS = frozenset(
    {"id", "text", "relation", *_ENDS, *(f"{end}_{part}" for end in _ENDS for part in _PARTS)}
)
_ALIASES = {"sentence": "text", "label": "relation", "subj": "subject", "obj": "object"}


class _LabelledTokens(TokenInstance):
    relation: RelationName | None = None


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """However it is cased or spaced."""
    return re.sub(r"[\s_-]+", "_", written.strip().lower())


def aliased(names: list[str]) -> list[str]:
    """Another name for a field counts where the field itself is absent."""
    return [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]


def native_record(source: str, given: Mapping[str, Any]) -> Record:
    """Fields that are not ours are the user's own, and are passed over."""
    names = aliased([*map(field_name, given)])
    fields = {name: own for name, own in zip(names, given.values(), strict=True) if own is not None}
    for name in fields.keys() - COLUMNS:
        if (meant := _misspelt(name)) and meant not in fields:
            raise InvalidInput(f"there is no such field; write {meant!r}, or another name", name)

    def taking(*wanted: str) -> dict[str, Any]:
        content = "text" if "text" in fields or "tokens" not in fields else "tokens"
        return {name: fields[name] for name in (content, *wanted) if name in fields}

    id_ = own_id(fields.get("id"))
    as_tokens = "tokens" in taking()
    ends = [fields[end] for end in _ENDS if end in fields]
    # A lone "subject" may be that of an e-mail.
    if len(ends) < 2 and not any(isinstance(end, Mapping) for end in ends):
        if as_tokens:
            return Record(source, text_document(parse(TokenDocument, taking("entities"))), id_)
        return Record(source, parse(Document, taking("entities")), id_)
    if as_tokens:
        tokens = parse(_LabelledTokens, taking(*_ENDS, "relation"))
        fields |= dict(text_instance(tokens))
    for end in _ENDS:
        if isinstance(fields.get(end), str):
            parts = {part: fields.get(f"{end}_{part}") for part in _PARTS}
            fields |= {
                end: parts | {"text": fields[end]},
                "relation": label(fields.get("relation")),
            }
    pair = parse(LabelledInstance, taking(*_ENDS, "relation", "promotion"))
    return Record.of_pair(source, pair, id_)


def own_id(value: object) -> str | int | None:
    return value if value is None or isinstance(value, str | int) else str(value)


@lru_cache(maxsize=1024)
def _misspelt(name: str) -> str | None:
    close = difflib.get_close_matches(name, ["entities", "relation", *_ENDS], 1, 0.85)
    return close[0] if close and name not in (close[0], close[0] + "s") else None
