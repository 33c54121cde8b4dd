"""The rule database, on SQLite and on PostgreSQL."""

import multiprocessing
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from conftest import facts, pair
from relground import (
    EditConflict,
    Extractor,
    InvalidInput,
    LimitExceeded,
    NotFound,
    StaleRules,
    StoreError,
    follower,
    limits,
)
from relground.rules import database as databases
from relground.rules.rule import Rule
from relground.rules.store import RuleStore
from servers import wait_until

SUED = {"relation": "sued", "pattern": "SUBJ sued OBJ"}
CASE = [pair("Tarnwick sued Brell.", "Tarnwick", "Brell")]


def test_extractors_on_one_file_see_each_others_writes(shipped, tmp_path):
    file = tmp_path / "new folder?" / "rules.db"
    with (
        Extractor(shipped, rules_db=file) as one,
        Extractor(shipped, rules_db=f"sqlite:///{file}") as two,
    ):

        def write(number):
            writer, other = (one, two) if number % 2 else (two, one)
            (rule,) = writer.rules.add([{"relation": "r", "pattern": f"SUBJ w{number} OBJ"}]).rules
            return other.rules.get(rule.id) == rule

        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(write, range(20)))
        assert one.rules.list().rules_version == 20


@pytest.mark.parametrize("schema", ["0001", "0002"])
def test_a_stored_database_opens_whole_under_another_model(shipped, tmp_path, schema):
    file = tmp_path / "rules.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript((Path(__file__).parent / "stored" / f"rules-{schema}.sql").read_text())
    with Extractor(shipped, rules_db=file) as extractor:
        listed = extractor.rules.list()
        assert [(r.relation, r.match, r.suppresses, r.symmetric) for r in listed.rules] == [
            ("treats", "soft", (), False),
            ("rivals", "exact", (), True),
            ("no_relation", "soft", ("treats",), False),
        ]
        assert facts(extractor.extract("Aspirin treats fever.")[0]) == {
            ("Aspirin", "treats", "fever")
        }
        extractor.rules.remove(listed.rules[0].id)
        extractor.rules.rollback(listed.rules_version)
        assert extractor.rules.list().rules == listed.rules
        with pytest.raises(NotFound, match=f"the history has {listed.rules_version} to"):
            extractor.rules.list(0)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE invoices (id)", "is another program's"),
        (
            "CREATE TABLE rules (id); CREATE TABLE state (id);"
            "CREATE TABLE alembic_version AS SELECT '0999' AS version_num",
            "schema 0999.*upgrade",
        ),
    ],
)
def test_a_foreign_or_newer_database_is_left_as_it_is(shipped, tmp_path, script, message):
    file = tmp_path / "rules.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script)
    before = file.read_bytes()
    with pytest.raises(StoreError, match=message):
        Extractor(shipped, rules_db=file)
    assert file.read_bytes() == before


def test_a_file_that_is_no_database(shipped, tmp_path):
    with pytest.raises(StoreError, match="file is not a database"):
        Extractor(shipped, rules_db=shutil.copy(__file__, tmp_path))


def test_a_reader_that_follows_changes_answers_as_a_new_one_does(shipped, database):
    rng = random.Random(0)
    verbs = "bought sold sued praised joined visited funded left".split()
    instances = [pair(f"Tarnwick {verb} Brell.", "Tarnwick", "Brell") for verb in verbs]
    with (
        Extractor(shipped, rules_db=database) as writer,
        Extractor(shipped, rules_db=database) as reader,
    ):
        for _ in range(10):
            stored, chance = writer.rules.list().rules, rng.random()
            new = [
                {
                    "relation": f"r{rng.randrange(60)}",
                    "pattern": f"SUBJ {rng.choice(['', '* '])}{verb} OBJ",
                }
                for verb in rng.choices(verbs, k=12)
            ]
            if chance < 0.6 or not stored:
                writer.rules.add(new)
            elif chance < 0.75:
                writer.rules.remove(stored[-1].id)
                writer.rules.add(new[:1])
            elif chance < 0.9:
                writer.rules.replace(rng.choice(stored).id, new[0] | {"match": "exact"})
            else:
                writer.rules.set_terms("FIRM", rng.sample(["Tarnwick", "Brell"], 1))
            reader.rules.wait_for(writer.rules.list().rules_version)
            before = reader.rules.current()
            answers = reader.classify(instances, top_k=100, explain=True)
            with Extractor(shipped, rules_db=database) as fresh:
                assert reader.rules.list() == fresh.rules.list()
                assert answers == fresh.classify(instances, top_k=100, explain=True)
        # An older version, which a request may still be using, stays as it was.
        sizes = len(before.rules), len(before.soft.groups), len(before.by_relation)
        reader.rules.add([{"relation": "last", "pattern": "SUBJ bought OBJ"}])
        assert len(reader.rules.current().rules) == sizes[0] + 1
        assert (len(before.rules), len(before.soft.groups), len(before.by_relation)) == sizes


def test_every_version_can_be_listed_and_brought_back(shipped, database):
    rng, began = random.Random(1), datetime.now(UTC)
    with Extractor(shipped, rules_db=database) as extractor:
        book, seen = extractor.rules, {}
        for step in range(40):
            now = book.list()
            seen[now.rules_version] = now.rules, book.terms().terms
            new, chance = {"relation": "r", "pattern": f"SUBJ w{step} OBJ"}, rng.random()
            if chance < 0.3 or not now.rules:
                book.add([new, new | {"symmetric": True}])
            elif chance < 0.45:
                book.remove(now.rules[-1].id)
            elif chance < 0.6:
                book.replace(rng.choice(now.rules).id, new)
            elif chance < 0.75:
                rng.choice([book.set_terms, book.add_terms])(rng.choice("AB"), [f"t{step}"])
            else:
                target = rng.choice([*seen])
                assert book.rollback(target) == now.rules_version + 1
                assert (book.list().rules, book.terms().terms) == seen[target]
        for version, contents in seen.items():
            assert (book.list(version).rules, book.terms(version).terms) == contents
        changes = book.history()
        assert [change.version for change in changes] == [*range(40, -1, -1)]
        assert began <= changes[-1].time <= changes[0].time <= datetime.now(UTC)
        assert book.history(before=7, limit=2) == changes[34:36]
        with pytest.raises(NotFound, match="the history has 0 to 40"):
            book.rollback(10**30)


def test_of_two_edits_of_one_rule_the_second_is_refused(shipped, database):
    with Extractor(shipped, rules_db=database) as one, Extractor(shipped, rules_db=database) as two:
        (rule,) = one.rules.add([SUED]).rules

        def edit(number):
            try:
                new = SUED | {"pattern": f"SUBJ w{number} OBJ"}
                return (one, two)[number % 2].rules.replace(rule.id, new, etag=rule.etag).rules
            except EditConflict:
                return []

        with ThreadPoolExecutor(6) as pool:
            (winner,) = [own for rules in pool.map(edit, range(6)) for own in rules]
        assert two.rules.list().rules == [winner]
        with pytest.raises(EditConflict):
            one.rules.remove(rule.id, etag=rule.etag)
        assert one.rules.remove(rule.id, etag=winner.etag) == 3


def test_a_write_that_fails_half_way_leaves_nothing(database):
    rules = [Rule("", "r", f"SUBJ w{number} OBJ") for number in range(3)]
    with closing(RuleStore(database, "model")) as store:
        with pytest.raises(StoreError):
            store.add(rules, {rule.key: None for rule in rules})  # The vectors come last.
        assert (store.read(), len(store.history(None, 9))) == ((0, [], {}), 1)


def test_the_number_of_rules_is_limited(extractor, monkeypatch):
    monkeypatch.setattr(limits, "RULES", 2)
    extractor.rules.add([SUED, SUED | {"relation": "other"}])
    assert extractor.rules.add([SUED]).rules_version == 1
    with pytest.raises(LimitExceeded, match="3 rules is past the limit of 2"):
        extractor.rules.add([SUED | {"relation": "third"}])


def test_a_request_waits_for_its_version_which_must_come(shipped, database, monkeypatch):
    with Extractor(shipped, rules_db=database) as one, Extractor(shipped, rules_db=database) as two:
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(two.classify, CASE, rules_version=1)
            one.rules.add([SUED])
            assert waiting.result()[0].relation == "sued"
        monkeypatch.setattr(follower, "WAIT_SECONDS", 0.1)
        with pytest.raises(InvalidInput, match="the newest version is 1"):
            two.classify(CASE, rules_version=2)


def test_a_pinned_view_keeps_its_version(extractor):
    (rule,) = extractor.rules.add([SUED]).rules
    view = extractor.pinned()
    extractor.rules.remove(rule.id)
    assert (view.classify(CASE)[0].rule.id, view.classify(CASE).rules_version) == (rule.id, 1)


def test_a_locked_file_leaves_the_last_rules_in_use(shipped, tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(follower, "WAIT_SECONDS", 0)
    monkeypatch.setattr(databases, "LOCK_SECONDS", 0.1)
    with Extractor(shipped, rules_db=tmp_path / "db") as extractor:
        extractor.rules.add([SUED])
        with closing(sqlite3.connect(tmp_path / "db")) as other:
            other.execute("BEGIN EXCLUSIVE")
            assert (extractor.classify(CASE)[0].relation, extractor.rules.reachable) == (
                "sued",
                False,
            )
            with pytest.raises(StaleRules, match="the rules are at version 1"):
                extractor.classify(CASE, rules_version=2)
            with pytest.raises(StoreError, match="locked"):
                extractor.rules.set_terms("A", ["a"])
        assert extractor.rules.set_terms("A", ["a"]).rules_version == 2
        assert extractor.rules.reachable


def test_replicas_may_start_together_on_an_empty_database(database):
    with ThreadPoolExecutor(1) as pool, multiprocessing.get_context("fork").Pool(3) as processes:
        versions = pool.submit(processes.map, _version_at_start, [database] * 3)
        assert versions.result(60) == [0, 0, 0]


def _version_at_start(database):
    with closing(RuleStore(database, "")) as store:
        return store.read().version


def test_a_frozen_postgresql_counts_as_away(shipped, postgres, monkeypatch):
    with Extractor(shipped, rules_db=postgres.new_database()) as extractor:
        written = extractor.rules.add([SUED]).rules
        with postgres.frozen(), monkeypatch.context() as patch:
            patch.setattr(databases, "_SILENT_SECONDS", 0.3)
            with pytest.raises(StoreError, match="no answer in"):
                extractor.rules.remove(written[0].id)
            assert (extractor.rules.list().rules, extractor.rules.reachable) == (written, False)
            assert extractor.classify(CASE)[0].relation == "sued"
        wait_until(lambda: extractor.rules.reachable)
        assert extractor.rules.remove(written[0].id) == 2


def test_a_fork_follows_postgresql_too(shipped, postgres):
    with Extractor(shipped, rules_db=postgres.new_database()) as extractor:
        child = multiprocessing.get_context("fork").Process(
            target=wait_until, args=[lambda: extractor.classify(CASE)[0].relation == "sued", 20]
        )
        child.start()
        extractor.rules.add([SUED])
        child.join()
        assert (child.exitcode, extractor.rules.set_terms("A", ["a"]).rules_version) == (0, 2)


def test_postgresql_errors_name_the_cause_and_no_password(shipped, postgres):
    url = postgres.new_database()
    for wrong in url + "_absent", url.replace("hushed", "a@hushed"), url.replace("1:", "1:x"):
        with pytest.raises(StoreError) as caught:
            RuleStore(wrong, "")
        assert "hushed" not in str(caught.value)
    with Extractor(shipped, rules_db=url) as extractor, pytest.raises(InvalidInput, match="NUL"):
        extractor.rules.add([SUED | {"relation": "a\0"}])
