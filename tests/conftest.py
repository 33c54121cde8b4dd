import json
import os
import random
import subprocess
import sys

import pytest
from hypothesis import settings

from relground import Extractor
from relground.model.bundle import Bundle
from servers import Postgres, postgres_programs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

SLOWEST_FILES = ("test_tutorial", "test_training", "test_dualre", "test_operations")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST_FILES)


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    """No test reads the developer's settings or touches their rule database."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RELGROUND_")]:
            patch.delenv(name)
        patch.setenv("RELGROUND_RULES_DB", str(tmp_path_factory.mktemp("default") / "rules.db"))
        patch.setenv("RELGROUND_WORKERS", "1")
        yield


@pytest.fixture(scope="session")
def shipped():
    return Bundle.open()


@pytest.fixture(scope="session")
def full():
    return Bundle.open("full")


@pytest.fixture
def extractor(shipped):
    with Extractor(shipped) as own:
        yield own


@pytest.fixture(scope="session")
def reader(shipped):
    """An extractor for tests that post nothing."""
    with Extractor(shipped) as own:
        yield own


def pair(text, subject, object_, subject_type=None, object_type=None):
    return {
        "text": text,
        "subject": {"text": subject, "type": subject_type},
        "object": {"text": object_, "type": object_type},
    }


def facts(extraction):
    return {(t.subject.text, t.relation, t.object.text) for t in extraction.triples}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def run(*arguments, **options):
    command = [sys.executable, "-m", "relground", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def need(found, what):
    """CI installs every program, so there a missing one is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")
    return found


@pytest.fixture(scope="session")
def postgres():
    need(postgres_programs(), "PostgreSQL's server programs (Debian's postgresql)")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "rules.db")
    return request.getfixturevalue("postgres").new_database()


PEOPLE = "Ada Bram Cleo Dov Esme Femi Gita Hugo".split()
THINGS = "kettle ladder piano tractor lantern canoe".split()
WORDINGS = {
    "repaired": ["{} repaired the {}", "{} fixed the {}", "{} quickly fixed the {}"],
    "sold": ["{} sold the {}", "{} auctioned the {}", "{} quickly sold the {}"],
    "no_relation": ["{} slept while it rained on a {}"],
}
TINY_RULES = [
    {"relation": "repaired", "pattern": "SUBJ repaired the OBJ"},
    {"relation": "repaired", "pattern": "SUBJ fixed the OBJ"},
    {"relation": "sold", "pattern": "SUBJ sold the OBJ"},
    {"relation": "sold", "pattern": "SUBJ auctioned the OBJ"},
    {"relation": "no_relation", "pattern": "SUBJ slept while it rained on a OBJ"},
]


def tiny_pairs(count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        relation, person, thing = (rng.choice(own) for own in ([*WORDINGS], PEOPLE, THINGS))
        text = rng.choice(WORDINGS[relation]).format(person, thing) + rng.choice([".", " today."])
        yield pair(text, person, thing) | {"relation": relation}


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    """A folder with a corpus, rules, a dev set and a test set for two relations."""
    folder = tmp_path_factory.mktemp("task")
    write_lines(folder / "rules.jsonl", TINY_RULES)
    for seed, (name, count) in enumerate([("corpus", 150), ("dev", 40), ("test", 60)]):
        write_lines(folder / f"{name}.jsonl", tiny_pairs(count, seed))
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A real one-layer BERT with random weights, in a folder."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    wordings = " ".join(text for own in WORDINGS.values() for text in own).replace("{}", "")
    words = sorted({*wordings.split(), *THINGS, *map(str.lower, PEOPLE), "today", "."})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 128}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_bundle(task, tiny_encoder):
    """Trained from stored rules, and exported, by the real command."""
    out = task / "tiny"
    run("rules", "import", task / "rules.jsonl", "--rules-db", task / "rules.db")
    files = ["--corpus", task / "corpus.jsonl", "--rules-db", task / "rules.db"]
    options = ["--encoder", tiny_encoder, "--steps", 70, "--precision", "fp32"]
    done = run("train", "nero", *files, "--dev", task / "dev.jsonl", "--out", out, *options)
    assert done.returncode == 0, done.stderr
    assert "Training: 70/70, 0:00:00 left" in done.stderr
    return out
