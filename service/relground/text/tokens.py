"""Input that is split into tokens already, as text with offsets in characters."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from relground import limits
from relground.errors import InvalidInput, within
from relground.results import Entity, Extraction
from relground.schema import Document, Instance, Mention, TokenDocument, TokenInstance, TokenMention
from relground.text.words import Span

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TREEBANK = (
    BRACKETS | {name.lower(): own for name, own in BRACKETS.items()} | {"``": '"', "''": '"'}
)
_NO_SPACE_BEFORE = frozenset(". , ; : ! ? ) ] % 's n't 're 've 'll 'd 'm - /".split())
_NO_SPACE_AFTER = frozenset("( [ $ - /".split())


class Tokens:
    """Spaced as prose is, with the Penn Treebank's escapes undone."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.spans: list[Span] = []  # The characters of each.
        parts, size, last = [], 0, "("
        for token in tokens:
            token = _TREEBANK.get(token, token)
            space = "" if token in _NO_SPACE_BEFORE or last in _NO_SPACE_AFTER else " "
            parts.append(space + token)
            size += len(parts[-1])
            self.spans.append(Span(size - len(token), size))
            last = token
        limits.refuse_past(limits.TEXT_CHARACTERS, size, "characters", "send fewer", "tokens")
        self.text = "".join(parts)

    def mention(self, own: TokenMention) -> Mention:
        start, end, count = own.token_start, own.token_end, len(self.spans)
        if not 0 <= start < end <= count:
            raise InvalidInput(
                f"tokens {start} to {end} are not a span of {count} tokens; give "
                f"0 <= token_start < token_end <= {count}"
            )
        return Mention(start=self.spans[start].start, end=self.spans[end - 1].end, type=own.type)

    def with_offsets(self, found: Extraction) -> Extraction:
        """With this text, and with the tokens that each entity touches."""
        starts, ends = [span.start for span in self.spans], [span.end for span in self.spans]

        def placed(entity: Entity) -> Entity:
            first, last = bisect_right(ends, entity.start), bisect_left(starts, entity.end)
            return replace(entity, token_start=first, token_end=last)

        triples = [
            replace(t, subject=placed(t.subject), object=placed(t.object)) for t in found.triples
        ]
        return Extraction([*map(placed, found.entities)], triples, self.text)


def text_instance(instance: Instance | TokenInstance) -> Instance:
    if isinstance(instance, Instance):
        return instance
    tokens = Tokens(instance.tokens)
    with within("subject"):
        subject = tokens.mention(instance.subject)
    with within("object"):
        return Instance(text=tokens.text, subject=subject, object=tokens.mention(instance.object))


def text_document(document: Document | TokenDocument) -> Document:
    if isinstance(document, Document):
        return document
    tokens, entities = Tokens(document.tokens), []
    for number, mention in enumerate(document.entities or ()):
        with within("entities", number):
            entities.append(tokens.mention(mention))
    return Document(text=tokens.text, entities=None if document.entities is None else entities)
