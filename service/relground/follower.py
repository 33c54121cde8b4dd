"""Keeping a process's index of the rules up with their database, or going on without it."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from relground.errors import InvalidInput, StaleRules, StoreError
from relground.model.session import Model
from relground.rule_vectors import as_bytes, encode_rules
from relground.rules.index import EncodedRule, RuleIndex
from relground.rules.rule import Rule
from relground.rules.soft import Floats
from relground.rules.store import Contents, RuleStore
from relground.text.terms import TermIndex

POLL_SECONDS = 0.2
WAIT_SECONDS = 2

log = logging.getLogger("relground")


class Snapshot(NamedTuple):
    rules: RuleIndex
    stored: dict[str, EncodedRule]  # By id, oldest first.


class Follower:
    """A file's version is checked for each request. A server's is polled, so no request waits."""

    def __init__(self, store: RuleStore, model: Model, fixed: Sequence[EncodedRule]) -> None:
        self.reachable = True
        self._store, self._model, self._fixed = store, model, fixed
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._pid = os.getpid()
        self._snapshot = Snapshot(RuleIndex(-1, [], TermIndex({})), {})
        self._snapshot = self.built(store.read())
        self._poller = self._start_polling() if store.database.remote else None

    def close(self) -> None:
        self._closed.set()
        if self._poller:
            self._poller.join()

    def current(self) -> Snapshot:
        if not self._poller:
            return self.refreshed()
        if self._pid != os.getpid():  # A fork has its parent's connections, but not its threads.
            self._pid, self._lock = os.getpid(), threading.Lock()
            self._store.database.leave_connections()
            self._poller = self._start_polling()
        return self._snapshot

    def latest(self) -> Snapshot:
        """As `current`, but with all that has been acknowledged, unless the database is away."""
        snapshot = self.current()
        return self.refreshed() if self._poller and self.reachable else snapshot

    def wait_for(self, version: int) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while self.current().rules.version < version:
            if (own := self.latest().rules.version) >= version:
                return
            if time.monotonic() > deadline:
                if self.reachable:
                    message = f"the newest version is {own}; give one that a write has returned"
                    raise InvalidInput(message, "rules_version")
                message = f"the database is away, and the rules are at version {own}; try again"
                raise StaleRules(message, "rules_version")
            time.sleep(POLL_SECONDS / 2)

    def refreshed(self) -> Snapshot:
        try:
            if self._store.database.version(self.reachable) != self._snapshot.rules.version:
                with self._lock:
                    self._snapshot = self._caught_up()
        except StoreError as error:
            if self.reachable:
                log.warning("going on with the last rules: %s", error)
            self.reachable = False
        else:
            if not self.reachable:
                log.warning("the rule database is back")
            self.reachable = True
        return self._snapshot

    def built(self, contents: Contents) -> Snapshot:
        terms = self._snapshot.rules.terms
        if terms.lists != contents.terms:
            terms = TermIndex(contents.terms)
        stored = self._encoded(contents.rules)
        return Snapshot(
            RuleIndex(contents.version, [*self._fixed, *stored.values()], terms), stored
        )

    def _start_polling(self) -> threading.Thread:
        def poll() -> None:
            while not self._closed.wait(POLL_SECONDS):
                try:
                    self.refreshed()
                except Exception:  # If this thread ended, the rules would go stale unnoticed.
                    self.reachable = False
                    log.exception("cannot follow the rule database")

        thread = threading.Thread(target=poll, name="relground-rules", daemon=True)
        thread.start()
        return thread

    def _caught_up(self) -> Snapshot:
        index, stored = self._snapshot
        if not (added := self._store.added(index.version)):
            return self.built(self._store.read())
        version, rules = added
        if version == index.version:  # Another thread came first.
            return self._snapshot
        new = self._encoded(rules)
        return Snapshot(index.extended(version, [*new.values()]), stored | new)

    def _encoded(self, rules: Sequence[Rule]) -> dict[str, EncodedRule]:
        known = self._snapshot.stored
        new = [rule for rule in rules if rule.id not in known or known[rule.id].rule != rule]
        cached = self._store.vectors([rule.key for rule in new])
        vectors: dict[str, Floats] = {k: np.frombuffer(v, "<f4") for k, v in cached.items()}
        # Rules that were stored while another model was in use, or have been brought back.
        if missing := [rule for rule in new if rule.key not in vectors]:
            encodings = [both_ways[0] for both_ways in encode_rules(self._model, missing)]
            with suppress(StoreError):  # A database that can only be read still serves.
                self._store.cache_vectors(as_bytes(missing, encodings))
            vectors |= zip((rule.key for rule in missing), encodings, strict=True)
        made = {rule.id: EncodedRule(rule, vectors[rule.key]) for rule in new}
        return {rule.id: made.get(rule.id) or known[rule.id] for rule in rules}
