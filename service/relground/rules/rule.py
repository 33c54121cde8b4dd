"""A rule: a relation, a pattern, and how it acts."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from relground.errors import InvalidInput, within
from relground.rules.pattern import Pattern, pattern_text
from relground.schema import NO_RELATION, Instance, NewRule
from relground.text.mentions import locate_pair
from relground.text.words import Words

# A new rule is made several times over on its way into the index.
_parse = lru_cache(maxsize=1024)(Pattern.parse)


@dataclass(frozen=True)
class Rule:
    id: str
    relation: str
    pattern: str
    match: Literal["soft", "exact"] = "soft"
    suppresses: tuple[str, ...] = ()
    symmetric: bool = False

    @classmethod
    def of(cls, new: NewRule) -> "Rule":
        """Check what a caller sent. The id comes from the content until a store gives another."""
        if new.pattern is not None and new.example is None:
            field, text = "pattern", new.pattern
        elif new.example is not None and new.pattern is None:
            with within("example"):
                field, text = "example", _example_pattern(new.example)
        else:
            raise InvalidInput('give either a "pattern" or an "example"', "pattern")
        with within(field):
            pattern = _parse(text)
        if new.suppresses and new.relation != NO_RELATION:
            raise InvalidInput(
                f'only a rule of "{NO_RELATION}" suppresses; remove it', "suppresses"
            )
        suppresses = tuple(sorted(set(new.suppresses)))
        rule = cls("", new.relation, pattern.text, new.match, suppresses, new.symmetric)
        return replace(rule, id=rule.key[:12])

    def as_new(self) -> NewRule:
        return NewRule(**{name: value for name, value in asdict(self).items() if name != "id"})

    @cached_property
    def parsed(self) -> Pattern:
        return _parse(self.pattern)

    @property
    def etag(self) -> str:
        """Changes with every edit. HTTP has it in quotes."""
        return hashlib.sha256(f"{self.key}{self.pattern}".encode()).hexdigest()[:16]

    @cached_property
    def key(self) -> str:
        """Equal for rules that act alike."""
        p = self.parsed
        slots = p.subject_first, p.subject_type, p.object_type
        content = self.relation, p.wording, slots, self.match, self.suppresses, self.symmetric
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _example_pattern(example: Instance) -> str:
    words = Words(example.text)
    subject, object_ = locate_pair(words, example)
    if subject.words.overlaps(object_.words):
        raise InvalidInput("the two mentions share a word; give separate words", "object")
    types = subject.typing.name, object_.typing.name
    return pattern_text(words.forms, subject.words, object_.words, types)
