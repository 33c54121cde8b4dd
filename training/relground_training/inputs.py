"""A run's files, read and checked against each other."""

import hashlib
from dataclasses import replace
from pathlib import Path

from relground.errors import InvalidInput
from relground.formats.corpus import Corpus, read_corpus
from relground.formats.instances import read_instances
from relground.formats.rules import read_rules
from relground.rules.rule import Rule
from relground.schema import NO_RELATION
from relground.text.words import split_words
from relground.training_options import RunOptions


class Inputs:
    def __init__(self, options: RunOptions, labeled: Path | None) -> None:
        self._options = options
        self.posted = read_rules(options.rules) if options.rules else [*options.stored_rules]
        self.rules = [*{rule.key: rule for rule in map(Rule.of, self.posted)}.values()]
        self.labelled, self.dev = (
            Corpus(path, read_instances(path, labelled=True)) if path else Corpus(Path())
            for path in (labeled, options.dev)
        )
        self.names = self._relation_names()
        self.corpus = read_corpus(options.corpus)

    def _relation_names(self) -> list[str]:
        labels, on_dev = (
            {pair.relation for pair in own.instances if pair.relation}
            for own in (self.labelled, self.dev)
        )
        names = sorted(({rule.relation for rule in self.rules} | labels) - {NO_RELATION})
        if labels == {NO_RELATION}:
            raise InvalidInput(
                "no pair has a relation; label some that do", str(self.labelled.path)
            )
        if not names:
            message = "every rule suppresses; add rules for a relation"
            raise InvalidInput(message, str(self._options.rules or "--rules-db"))
        spellings: dict[str, str] = {}
        for name in [*names, *sorted(on_dev)]:
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                message = (
                    f"the relations {other!r} and {name!r} differ only in case; use one of them"
                )
                raise InvalidInput(message)
        if on_dev and on_dev.isdisjoint(names):
            message = f"no label is a relation to learn, such as {names[0]!r}; use the same names"
            raise InvalidInput(message, str(self.dev.path))
        return names

    def words(self) -> set[str]:
        """All that the files have, in lower case."""
        texts = [
            one.text for own in (self.corpus, self.labelled, self.dev) for one in own.instances
        ]
        texts += [record.document.text for record in self.corpus.documents]
        texts += [rule.pattern for rule in self.rules]
        return {word for text in texts for word in split_words(text.lower())}

    def fingerprint(self, start: str) -> str:
        """Changes with anything that changes what is learned. `start` is a bundle's label."""
        options = replace(self._options, precision=None)
        parts: list[object] = [options, start, self.posted, *self.corpus.documents]
        parts += [own.instances for own in (self.corpus, self.labelled, self.dev)]
        if options.vectors:
            status = options.vectors.stat()
            parts += status.st_size, status.st_mtime
        digest = hashlib.sha256()
        for part in parts:
            digest.update(repr(part).encode())
        return digest.hexdigest()
