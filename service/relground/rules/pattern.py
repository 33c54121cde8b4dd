"""The pattern language: words around one SUBJ and one OBJ."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from relground import limits
from relground.errors import InvalidInput, excerpt
from relground.text.types import canonical_type
from relground.text.words import PLACEHOLDER, Span, fold, split_words

# No word can hold a space, so this is told apart from a literal asterisk, written `\*`.
WILDCARD = " *"

# In "OBJ-based" or "OBJ-born", the hyphen starts a word. Anything else after it is a type.
_SUFFIX = r"(?:[a-z]+(?:ed|ing)|born|built|bound|free|held|made|run)\b"
_ELEMENT = re.compile(rf"\b(SUBJ|OBJ)(?:-(?!{_SUFFIX})([^\W\d]\w*))?\b|(\\?\*)")


@dataclass(frozen=True)
class Pattern:
    """Equal patterns match the same pairs, however they were spelled."""

    text: str = field(compare=False)
    before: tuple[str, ...]
    between: tuple[str, ...]
    after: tuple[str, ...]
    subject_first: bool
    subject_type: str | None
    object_type: str | None

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        limits.refuse_past(limits.PATTERN_CHARACTERS, len(text), "characters", "shorten it")
        parts: list[list[str]] = [[]]
        slots: list[tuple[str, str | None]] = []
        at = 0
        for match in _ELEMENT.finditer(text):
            parts[-1] += map(fold, split_words(text[at : match.start()]))
            at = match.end()
            if match[1]:
                slots.append((match[1], canonical_type(match[2])))
                parts.append([])
            else:
                parts[-1].append(WILDCARD if match[3] == "*" else "*")
        parts[-1] += map(fold, split_words(text[at:]))
        for name in ("SUBJ", "OBJ"):
            if (count := sum(slot == name for slot, _ in slots)) != 1:
                raise InvalidInput(
                    f"{excerpt(text)} has {count or 'no'} {name}; write SUBJ and OBJ once each, "
                    "in capitals, as in 'SUBJ-ORG acquired OBJ-ORG'"
                )
        limits.refuse_past(limits.PATTERN_WORDS, sum(map(len, parts)), "words", "shorten it")
        before, between, after = map(tuple, parts)
        types = dict(slots)
        return cls(
            text.strip(), before, between, after, slots[0][0] == "SUBJ", types["SUBJ"], types["OBJ"]
        )

    @property
    def wording(self) -> tuple[tuple[str, ...], ...]:
        return self.before, self.between, self.after

    @property
    def literal_words(self) -> int:
        return sum(word != WILDCARD for part in self.wording for word in part)

    def swapped(self) -> "Pattern":
        """The same words and types, with the roles exchanged."""
        other = {"SUBJ": "OBJ", "OBJ": "SUBJ"}
        return Pattern.parse(
            _ELEMENT.sub(lambda m: other[m[1]] + m[0][len(m[1]) :] if m[1] else m[0], self.text)
        )

    def as_sentence(self) -> tuple[list[str], Span, Span]:
        """The words that the model reads, and where the subject and the object stand in them."""
        before, between, after = ([w for w in part if w != WILDCARD] for part in self.wording)
        first = Span(len(before), len(before) + 1)
        second = first.shifted(len(between) + 1)
        words = [*before, PLACEHOLDER, *between, PLACEHOLDER, *after]
        return (words, first, second) if self.subject_first else (words, second, first)


def pattern_text(
    words: Sequence[str], subject: Span, object_: Span, types: Sequence[str | None] = (None, None)
) -> str:
    """The pattern that has these words, with slots in place of two disjoint spans of them."""
    written = [r"\*" if w == "*" else w.lower() if w in ("SUBJ", "OBJ") else w for w in words]
    slots = zip((subject, object_), ("SUBJ", "OBJ"), types, strict=True)
    for span, name, kind in sorted(slots, reverse=True):
        written[span.start : span.end] = [f"{name}-{kind}" if kind else name]
    return " ".join(written)
