"""Training sentences from the model-written templates in `written/`, filled with fresh names."""

import calendar
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from relground.text.words import Span, split_words
from relground_training.general.datasets import Split
from relground_training.general.labels import RELATIONS, WRITTEN, add_fact, infer_facts, read_toml
from relground_training.general.sentence import Sentence, Truth

_SLOT = re.compile(r"\{(\w+)\}")

# A slot's letter, the kind of name that fills it, and that name's entity type.
_SLOTS = {
    "P": ("PERSON", "PERSON"),
    "O": ("ORG", "ORG"),
    "U": ("SCHOOL", "ORG"),
    "G": ("GROUP", "ORG"),
    "L": ("CITY", "LOC"),
    "R": ("REGION", "LOC"),
    "C": ("COUNTRY", "LOC"),
    "N": ("NATIONALITY", "LOC"),
    "F": ("FACILITY", "LOC"),
    "D": ("DATE", "DATE"),
    "T": ("DAY", "DATE"),
    "Q": ("NUMBER", "NUMBER"),
    "M": ("MONEY", "NUMBER"),
    "W": ("WORK", "MISC"),
    "X": ("PRODUCT", "MISC"),
    "E": ("EVENT", "MISC"),
}
_TRUTHS = {"?": Truth.UNSURE, "!": Truth.DENIED}
_TITLES = ("Dr.", "Mr.", "Ms.", "Mrs.", "Prof.", "Mr", "Ms", "Dr")
_SUFFIXES = (
    "Systems Group Holdings Labs Bank Energy Motors Capital Partners Foods Media Logistics "
    "Technologies Industries Pharma Airlines Software Robotics Inc. Ltd Corp. LLC AG"
).split()


class Names:
    """Fillers by kind: from the written lists, from real text, or made up on the spot."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lists: dict[str, list[str]] = read_toml(WRITTEN / "names.toml")
        self.real: dict[str, list[str]] = {}

    def learn(self, sentences: list[Sentence]) -> None:
        for sentence in sentences:
            for span, kind in (sentence.entities or {}).items():
                if kind in ("PERSON", "ORG"):
                    name = " ".join(sentence.words[span.start : span.end])
                    self.real.setdefault(kind, []).append(name)

    def draw(self, kind: str) -> str:
        rng, chance = self.rng, self.rng.random()
        month, day, year = rng.choice(calendar.month_name[1:]), rng.randint(1, 28), self._year()
        match kind:
            case "PERSON" | "ORG" if chance < 0.2 and self.real:
                return rng.choice(self.real[kind])
            case "PERSON":
                first, last = self.draw("first"), self.draw("last")
                return rng.choice(
                    [first, last, *[f"{first} {last}"] * 6, f"{first} {self._coin()}"]
                )
            case "ORG" if chance < 0.55:
                return f"{self._coin()} {rng.choice(_SUFFIXES) if chance < 0.45 else ''}"
            case "PRODUCT" if chance < 0.3:
                return self._coin()
            case "DATE":
                forms = [f"{day} {month} {year}", f"{month} {day}, {year}", f"{month} {year}"]
                return rng.choice([*forms, f"{month[:3]}. {day}, {year}", *[str(year)] * 4])
            case "DAY":
                return rng.choice([month, *[rng.choice(calendar.day_name)] * 2])
            case "NUMBER":
                return rng.choice([str(day), f"{rng.randint(30, 90_000):,}", "three", "twelve"])
            case "MONEY":
                return f"{rng.choice('$$€£')}{day * 7} {rng.choice(['million', 'billion'])}"
        return rng.choice(self.lists[kind])

    def _year(self) -> int:
        return self.rng.randint(self.rng.choice([1800, 1960]), 2030)

    def _coin(self) -> str:
        """A name that nobody has, so that only its context can tell what it is."""
        head, tail = (self.rng.choice(self.lists[kind]) for kind in ("last", "CITY"))
        return re.sub(r"\W", "", head[: self.rng.randint(3, 5)] + tail[-4:]).capitalize()


def _skeleton(text: str) -> tuple[Sentence, list[str]]:
    """A sentence with one word for each slot, and the slots' names in order."""
    sentence, parts = Sentence([], []), _SLOT.split(text)
    for at, part in enumerate(parts):
        if at % 2:
            sentence.mentions.append(Span(len(sentence.words), len(sentence.words) + 1))
        sentence.words += [part] if at % 2 else split_words(part)
    return sentence, parts[1::2]


@dataclass
class Template:
    sentence: Sentence
    fillers: list[list[str]]  # For each mention: literal fillers, or `@KIND`.

    def filled(self, names: Names) -> Sentence:
        sentence, rng = self.sentence, names.rng
        chosen = [rng.choice(options) for options in self.fillers]
        words = [split_words(names.draw(c[1:]) if c[0] == "@" else c) for c in chosen]
        titled = [c == "@PERSON" and rng.random() < 0.05 for c in chosen]
        titles = [split_words(rng.choice(_TITLES)) if wanted else [] for wanted in titled]
        full = [title + name for title, name in zip(titles, words, strict=True)]
        filled = sentence.rewritten(dict(zip(sentence.mentions, full, strict=True)))
        spans = zip(filled.mentions, titles, strict=True)
        filled.mentions = [Span(span.start + len(title), span.end) for span, title in spans]
        if sentence.entities is not None:
            filled.entities = dict(zip(filled.mentions, sentence.entities.values(), strict=True))
        filled.words[0] = filled.words[0][0].upper() + filled.words[0][1:]
        return filled


def core_templates() -> list[Template]:
    """Lines of `text | facts`, labelled in full for our relations."""
    templates = []
    for path in sorted((WRITTEN / "core").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if not line.strip() or line.startswith("#"):
                continue
            text, _, facts = line.rpartition("|")
            sentence, slots = _skeleton(text)
            kinds = [_SLOTS[slot[0]] for slot in slots]
            sentence.facts = {pair: {} for pair in permutations(range(len(slots)), 2)}
            for subject, label, object_ in (f.split() for f in facts.split(";") if f.strip()):
                pair = slots.index(subject), slots.index(object_)
                add_fact(sentence, pair, label.lstrip("?!"), _TRUTHS.get(label[0], Truth.STATED))
            infer_facts(sentence, frozenset(RELATIONS))
            sentence.entities = dict(zip(sentence.mentions, [k for _, k in kinds], strict=True))
            templates.append(Template(sentence, [[f"@{kind}"] for kind, _ in kinds]))
    return templates


@dataclass
class OpenRelation:
    """A relation that only the matcher learns from."""

    label: str
    patterns: list[str]
    templates: dict[str, list[Template]]  # By kind: patterns, sentences, denied, near.


def open_relations(split: Split) -> Iterator[OpenRelation]:
    """Every twelfth relation of each file is kept for tuning and calibration."""
    for path in sorted((WRITTEN / "open").glob("*.toml")):
        for number, (name, entry) in enumerate(read_toml(path).items()):
            if (number % 12 == 5) != (split == "dev"):
                continue
            label = f"open:{name}"
            templates: dict[str, list[Template]] = {}
            for kind in ("patterns", "sentences", "denied", "near"):
                for text in entry[kind]:
                    sentence, slots = _skeleton(text)
                    pair = slots.index("x"), slots.index("y")
                    truth = Truth.DENIED if kind == "denied" else Truth.STATED
                    for ordered in (pair, pair[::-1]) if entry["symmetric"] else (pair,):
                        if kind == "near":
                            sentence.wrong[ordered] = frozenset({label})
                        else:
                            add_fact(sentence, ordered, label, truth)
                    fillers = [entry[slot] for slot in slots]
                    templates.setdefault(kind, []).append(Template(sentence, fillers))
            patterns = [text.format(x=" SUBJ ", y=" OBJ ") for text in entry["patterns"]]
            yield OpenRelation(label, patterns, templates)
