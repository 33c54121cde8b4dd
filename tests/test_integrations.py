"""Real BentoML, TorchServe, Ray and spaCy around the one `Extractor`."""

import json
import os
import shutil
import sysconfig
import warnings
from pathlib import Path

import psutil
import pytest

from conftest import need, pair, run, write_lines
from servers import free_port, started

SCRIPTS = Path(sysconfig.get_path("scripts"))
BORN = "Kofi Lind was born in Accra."
SUED = {"relation": "sued", "pattern": "SUBJ sued OBJ"}


def relations(answer):
    return [
        triple["relation"] for result in answer.json()["results"] for triple in result["triples"]
    ]


def test_bentoml_serves_an_exported_bento(tmp_path):
    done = run("export", "bento", "--out", tmp_path / "bento")
    assert done.returncode == 0, done.stderr
    port, env = (
        free_port(),
        {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(tmp_path / "home")},
    )
    command = (
        SCRIPTS / "bentoml",
        "serve",
        tmp_path / "bento",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    )
    with started(command, port, env, tmp_path) as client:
        assert relations(client.post("/v1/extract", json={"documents": [{"text": BORN}]})) == [
            "born_in"
        ]
        refusal = client.post("/v1/rules", json={"rules": [SUED]}).json()["error"]
        assert "set RELGROUND_API_KEY" in refusal["message"]
        assert "relground_requests_total" in client.get("/metrics").text
    assert "exists; give a new name" in run("export", "bento", "--out", tmp_path / "bento").stderr


def test_torchserve_answers_as_the_extractor_does(tmp_path, reader):
    need(shutil.which("java"), "Java 17")
    store = "--rules-db", tmp_path / "rules.db"
    run("rules", "add", *SUED.values(), *store)
    done = run("export", "torchserve", "--out", tmp_path / "facts.mar", *store)
    assert done.returncode == 0, done.stderr
    port, names = free_port(), ("management_address", "metrics_address")
    settings = {name: f"http://127.0.0.1:{free_port()}" for name in names}
    settings |= {f"grpc_{name}_port": free_port() for name in ("inference", "management")}
    settings |= {"inference_address": f"http://127.0.0.1:{port}", "default_workers_per_model": 1}
    settings |= {"disable_system_metrics": "true"}
    (tmp_path / "config").write_text("".join(f"{name}={own}\n" for name, own in settings.items()))
    options = "--foreground --ncs --disable-token-auth --ts-config config --model-store ."
    command = SCRIPTS / "torchserve", *options.split(), "--models", "facts.mar"
    with started(command, port, {"TMPDIR": str(tmp_path)}, tmp_path, ready="/ping") as client:
        try:
            texts = [{"text": BORN}, {"text": "Mei Oduya sued Tarnwick."}]
            route, instance = "/predictions/facts", pair(BORN, "Kofi Lind", "Accra")
            assert relations(client.post(route, json={"documents": texts})) == ["born_in", "sued"]
            answer = client.post(route, content=json.dumps({"instances": [instance]})).json()
            assert answer["results"][0]["score"] == reader.classify([instance])[0].score
            refused = client.post(route, json={"document": []})
            assert (refused.status_code, refused.json()["error"]["field"]) == (422, "document")
        finally:
            children = client.process.children(recursive=True)
            for child in children:
                child.kill()
            psutil.wait_procs(children, 30)


def test_ray_gives_a_local_runs_triples_sets_bad_records_aside_and_resumes(tmp_path):
    import pyarrow.parquet

    (corpus := tmp_path / "corpus").mkdir()
    texts = [f"Kofi Lind sued Tarnwick Inc on day {n}. {BORN}" for n in range(30)]
    rows = [{"id": n, "text": text} for n, text in enumerate(texts)]
    write_lines(corpus / "a.jsonl", rows)
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(rows), corpus / "b.parquet", row_group_size=20
    )
    (corpus / "c.txt").write_text(texts[0])
    options = {"cwd": tmp_path, "env": os.environ | {"RELGROUND_RULES_DB": "rules.db"}}
    rule_id = run("rules", "add", *SUED.values(), **options).stdout.split()[0]
    extra = "--rules", write_lines(tmp_path / "extra.jsonl", [SUED | {"relation": "fought"}])
    local = run("extract", "corpus", *extra, **options).stdout
    assert local.count(rule_id) >= 61

    with (corpus / "a.jsonl").open("ab") as file:
        file.write(b'{"text": \n{"text": "\xff"}\n{"text": "a", "entities": [{"text": "b"}]}\n')
    (corpus / "d.parquet").write_text("no Parquet")
    command = "extract", "corpus", "--ray", "--out", "out", "--shard-bytes", 600, *extra

    def written(folder):
        return "".join(file.read_text() for file in sorted((tmp_path / folder).glob("part-*")))

    assert "no relation 'sud'" in run(*command, "--relation", "sud", **options).stderr
    done = run(*command, **options)
    assert (done.returncode, written("out")) == (0, local), done.stderr
    assert "4 bad records" in done.stderr
    bad = [json.loads(line) for line in written("out/_bad").splitlines()]
    assert [(one["where"], one["reason"][:17]) for one in bad] == [
        ("corpus/a.jsonl, line 31", "this is not valid"),
        ("corpus/a.jsonl, line 32", "this is not UTF-8"),
        ("corpus/a.jsonl:33, entities[0]", "'b' is not in the"),
        ("corpus/d.parquet", "cannot read it as"),
    ]

    (tmp_path / "out" / "part-000001.jsonl").unlink()
    run("rules", "remove", rule_id, **options)
    assert "1 of them new, from version 1" in run(*command, **options).stderr
    assert written("out") == local
    assert "differs in its options" in run(*command, "--threshold", 0.9, **options).stderr


@pytest.mark.parametrize("processes", [1, 2])
def test_the_spacy_component_relates_a_docs_entities(processes):
    with warnings.catch_warnings(action="ignore"):
        import spacy
    nlp = spacy.blank("en")
    names = {"Kofi Lind": "PERSON", "Accra": "GPE", "Tarnwick": "ORG"}
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": k, "pattern": n} for n, k in names.items()]
    )
    nlp.add_pipe("relground", config={"rules": [SUED]})
    texts = [f"🎉 {BORN}", "Kofi Lind sued Tarnwick.", "Mei Oduya was born in Lagos."]
    docs = [
        spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())
        for doc in nlp.pipe(texts, n_process=processes)
    ]
    assert [
        [(r.subject.text, r.relation, r.object.label_) for r in d._.relations] for d in docs
    ] == [
        [("Kofi Lind", "born_in", "GPE")],
        [("Kofi Lind", "sued", "ORG")],
        [],
    ]
    assert nlp(texts[1])._.relations[0].rule.pattern == SUED["pattern"]
