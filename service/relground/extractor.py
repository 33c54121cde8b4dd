"""The one path from text to decisions, behind HTTP, the command line and evaluation alike."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from relground import mining
from relground.decision import Occurrence
from relground.inspection import Inspection, inspect
from relground.interface import Interface
from relground.model.backends import BackendName, Device
from relground.model.bundle import Bundle
from relground.model.session import Model
from relground.preview import Preview, preview
from relground.results import Decision, Extraction, MinedPattern, RelationInfo, Results
from relground.rulebook import Rulebook, RuleLike
from relground.rules.store import Contents
from relground.run import Run
from relground.schema import (
    ClassifyRequest,
    ExplainRequest,
    ExtractRequest,
    MineRequest,
    Options,
    PreviewRequest,
)
from relground.scoring import Part, Scorer


class Extractor(Interface):
    """Finds relations in text. One may be shared between threads.

    `model` is a bundle's folder, "general" (the default) or "full". `rules_db` is a SQLite file or
    a `postgresql://` URL that keeps rules and term lists; without it they last as long as this
    object. `rules` apply too, and are never stored. `threads` defaults to the CPUs that this
    process may use. `only` lets one part answer alone, to measure it: exact "rules", the "matcher"
    or the "classifier".
    """

    def __init__(
        self,
        model: Path | str | Bundle | None = None,
        *,
        rules_db: Path | str | None = None,
        rules: Iterable[RuleLike] = (),
        threads: int | None = None,
        device: Device = "auto",
        backend: BackendName = "onnx",
        only: Part | None = None,
    ) -> None:
        bundle = model if isinstance(model, Bundle) else Bundle.open(model)
        self.manifest = bundle.manifest
        self.label = bundle.label
        self.model = Model(bundle, threads, device, backend)
        self.rules = Rulebook(bundle, self.model, rules_db, rules)
        # A server sets this: the limits on pairs and triples then hold for a call, not a document.
        self.serving = False
        self._only, self._pinned = only, False
        self._scorer = Scorer(self.manifest, self.rules.current(), only)

    def close(self) -> None:
        self.rules.close()

    def pinned(self, contents: Contents | None = None) -> Self:
        """A view that keeps answering from the rules as they are now, or from `contents`."""
        view = copy.copy(self)
        index = self.rules.index_of(contents) if contents else self.rules.current()
        view._scorer, view._pinned = Scorer(self.manifest, index, self._only), True
        return view

    def with_terms(self, terms: Mapping[str, Sequence[str]]) -> Self:
        """Store these term lists."""
        for kind, listed in terms.items():
            self.rules.set_terms(kind, listed)
        return self

    def relations(self) -> list[RelationInfo]:
        """The classifier's relations, then those that only rules give."""
        scorer = self.scorer()
        index, known = scorer.index, {r.name: r for r in self.manifest.relations}
        return [
            RelationInfo(
                name=name,
                classifier=name in known,
                subject_types=known[name].subject_types if name in known else [],
                object_types=known[name].object_types if name in known else [],
                symmetric=symmetric,
                rules=len(own := index.by_relation.get(name, [])),
                user_rules=sum(index.entries[number].from_user for number in own),
            )
            for name, symmetric in zip(scorer.names, scorer.symmetric.tolist(), strict=True)
        ]

    def scorer(self) -> Scorer:
        """The scorer for the rules as they are now."""
        scorer = self._scorer
        if not self._pinned and scorer.given is not (index := self.rules.current()):
            scorer = self._scorer = Scorer(self.manifest, index, self._only)
        return scorer

    def _run(self, options: Options, scorer: Scorer | None = None) -> Run:
        if options.rules_version:
            self.rules.wait_for(options.rules_version)
        return Run(self.model, scorer or self.scorer(), options, self.serving)

    def _classify(self, request: ClassifyRequest) -> Results[Decision]:
        run = self._run(request)
        return run.results(run.classify(request.instances, request.top_k))

    def _extract(self, request: ExtractRequest) -> Results[Extraction]:
        run = self._run(request)
        return run.results(run.extract(request.documents))

    def _explain(self, request: ExplainRequest) -> Inspection:
        return inspect(self._run(request.options()), request)

    def _preview(self, request: PreviewRequest) -> Preview:
        draft = self.rules.draft(request.rules, request.replaces)
        run = self._run(request.options(), Scorer(self.manifest, draft.before))
        return preview(run, draft, request.documents)

    def _mine(self, request: MineRequest) -> Results[MinedPattern]:
        run = self._run(request.options())
        read = (verdicts for _, verdicts in run.read(request.documents))
        pairs = (Occurrence(one, row, None) for one in read for row in range(len(one.values)))
        return run.results(mining.mine(pairs, run.threshold, request.min_count))
