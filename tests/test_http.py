import re
import time
from pathlib import Path

import httpx
import pytest

from conftest import pair
from servers import crash, serving

ACQUIRED = {"relation": "acquired", "pattern": "SUBJ-ORG acquired OBJ-ORG"}
DEAL = pair("Tarnwick acquired Ostrava Labs.", "Tarnwick", "Ostrava Labs", "ORG", "ORG")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    database = tmp_path_factory.mktemp("http") / "rules.db"
    with serving("--rules-db", database, "--workers", 2) as own:
        yield own


def classify(client, instance, **options):
    # A new connection each time, so that requests reach both workers.
    body = {"instances": [instance], **options}
    return client.post("/v1/classify", json=body, headers={"Connection": "close"}).json()


def test_the_shape_of_an_answer(client):
    instance = {
        "text": "Bill Gates founded Microsoft.",
        "subject": {"start": 19, "end": 28},
        "object": {"start": 0, "end": 10},
    }
    answer = classify(client, instance)
    (result,) = answer["results"]
    assert list(answer) == ["results", "model", "rules_version"]
    assert list(result) == ["relation", "score", "source", "rule"]
    assert list(result["rule"]) == ["id", "relation", "pattern", "similarity", "exact"]
    assert result["relation"] == client.get(f"/v1/rules/{result['rule']['id']}").json()["relation"]
    assert result["relation"] == "founded_by"
    (more,) = classify(client, instance, explain=True, top_k=2)["results"]
    assert (len(more["candidates"]), len(more["explanation"]["words"])) == (2, 5)


def test_extract_keeps_the_order_of_its_documents(client):
    documents = [{"text": f"{'🎉' * n} Kofi Lind was born in Accra."} for n in range(64)]
    results = client.post("/v1/extract", json={"documents": documents}).json()["results"]
    for n, result in enumerate(results):
        (triple,) = result["triples"]
        assert triple["subject"] == {
            "text": "Kofi Lind",
            "start": n + 1,
            "end": n + 10,
            "type": "PERSON",
        }
        assert triple["sentence"]["end"] == n + 29
    assert len(results) == 64


def test_every_worker_sees_a_rule_come_change_and_go(client):
    def relations():
        return {classify(client, DEAL)["results"][0]["relation"] for _ in range(12)}

    posted = client.post("/v1/rules", json={"rules": [ACQUIRED]})
    assert posted.status_code == 201
    (rule,) = posted.json()["rules"]
    url = f"/v1/rules/{rule['id']}"
    assert relations() == {"acquired"}
    assert client.get("/v1/rules").json()["rules"] == [client.get(url).json()] == [rule]
    assert client.get("/v1/relations").json()["relations"][-1]["name"] == "acquired"
    assert client.put(url, json=ACQUIRED | {"relation": "bought"}).status_code == 200
    assert relations() == {"bought"}
    assert client.delete(url).json()["rules_version"] == posted.json()["rules_version"] + 2
    assert "bought" not in relations()
    assert client.delete(url).status_code == 404


def test_an_edit_can_ask_that_the_rule_is_unchanged(client):
    url = (
        f"/v1/rules/{client.post('/v1/rules', json={'rules': [ACQUIRED]}).json()['rules'][0]['id']}"
    )
    seen = {"If-Match": f'"other", W/{client.get(url).headers["ETag"]}'}
    edited = client.put(url, json=ACQUIRED | {"match": "exact"}, headers=seen)
    assert edited.headers["ETag"] == client.get(url).headers["ETag"]
    late = [client.put(url, json=ACQUIRED, headers=seen), client.delete(url, headers=seen)]
    assert {(own.status_code, own.json()["error"]["code"]) for own in late} == {
        (412, "edit_conflict")
    }
    assert client.options(url).headers["Allow"] == "GET, PUT, DELETE"
    assert client.delete(url, headers={"If-Match": "*"}).status_code == 200


def test_the_dashboard_and_the_alerts_use_metrics_that_exist(client):
    classify(client, DEAL)
    client.post("/v1/extract", json={"documents": [{"text": "Hello."}]})
    exposed = client.get("/metrics").text
    files = (Path(__file__).parents[1] / "deploy" / "monitoring").iterdir()
    used = {name for file in files for name in re.findall(r"relground_\w+", file.read_text())}
    assert len(used) > 10
    assert used <= {*re.findall(r"^relground_\w+", exposed, re.M)}
    assert {*re.findall(r'stage="(\w+)"', exposed)} == {"tokenising", "inference"}


def test_term_lists(client):
    assert client.put("/v1/terms/drug", json={"terms": ["aspirin"]}).status_code == 200
    assert client.get("/v1/terms").json()["terms"] == {"DRUG": ["aspirin"]}
    (result,) = client.post("/v1/extract", json={"documents": [{"text": "Take aspirin."}]}).json()[
        "results"
    ]
    assert result["entities"] == [{"text": "aspirin", "start": 5, "end": 12, "type": "DRUG"}]
    assert [client.delete("/v1/terms/DRUG").status_code for _ in range(2)] == [200, 404]


@pytest.mark.parametrize(
    ("path", "body", "status", "code", "field"),
    [
        ("classify", b'{"instances": [', 422, "invalid_input", None),
        ("classify", b"", 422, "invalid_input", None),
        ("classify", b"\xff\xfe\xfa", 422, "invalid_input", None),
        ("classify", b"[" * 100_000, 422, "invalid_input", None),
        ("classify", b'{"instances": [], "treshold": 1}', 422, "invalid_input", "treshold"),
        ("classify", b'{"instances": [], "threshold": NaN}', 422, "invalid_input", "threshold"),
        (
            "extract",
            b'{"documents": [{"text": "\\ud800"}]}',
            422,
            "invalid_input",
            None,
        ),
        (
            "extract",
            b'{"documents": [{"text": "%s"}]}' % (b"a" * 2_000_001),
            413,
            "limit_exceeded",
            "documents[0].text",
        ),
        ("extract", b" " * 16_000_001, 413, "limit_exceeded", None),
        (
            "rules",
            b'{"rules": [{"relation": "r", "pattern": "SUBJ"}]}',
            422,
            "invalid_input",
            "rules[0].pattern",
        ),
        (
            "rules",
            b'{"rules": [{"relation": "founded_by", "pattern": "SUBJ founded OBJ"}]}',
            409,
            "rule_conflict",
            "rules[0].pattern",
        ),
        ("nowhere", b"{}", 404, "not_found", None),
        ("info", b"{}", 405, "method_not_allowed", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_error_has_one_shape(client, path, body, status, code, field):
    response = client.post(f"/v1/{path}", content=body)
    error = response.json()["error"]
    assert list(error) == ["code", "message", "field"]
    assert (response.status_code, error["code"], error["field"]) == (status, code, field)


@pytest.mark.parametrize("header", [{"Origin": "http://other.example"}, {"Host": "other.example"}])
def test_another_sites_page_is_refused(client, header):
    assert client.post("/v1/rules", json={"rules": [ACQUIRED]}, headers=header).status_code == 403
    assert client.get("/v1/rules", headers=header).status_code == 403
    assert client.get("/v1/rules").json()["rules"] == []


def test_health_info_metrics_and_openapi(client):
    assert [client.get(path).status_code for path in ("/livez", "/readyz")] == [200, 200]
    info = client.get("/v1/info").json()
    assert (info["model"][:8], info["device"], info["calibrated"]) == ("general@", "cpu", True)
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/v1/classify", "/v1/extract", "/v1/rules/{id}", "/v1/relations"} <= {*paths}

    def counted():
        lines = client.get("/metrics").text.splitlines()
        wanted = 'relground_requests_total{route="/v1/rules/{id}",status="404"} '
        assert not any("secret" in line for line in lines)
        return sum(float(line.removeprefix(wanted)) for line in lines if line.startswith(wanted))

    before = counted()
    for number in range(6):
        for path in ("/v1/rules", ""):
            client.get(f"{path}/secret{number}", headers={"Connection": "close"})
    assert counted() == before + 6


def test_workers_end_with_a_killed_supervisor():
    with serving() as client:
        client.process.kill()
        deadline = time.monotonic() + 30
        with pytest.raises(httpx.TransportError):  # noqa: PT012
            while time.monotonic() < deadline:
                client.get("/livez")
                time.sleep(0.1)


def test_a_tiny_trained_model_takes_a_rule_and_keeps_it_over_a_crash(tiny_bundle, tmp_path):
    options = "--model", tiny_bundle, "--rules-db", "sqlite:///rules.db"
    key = {"RELGROUND_API_KEY": "sesame"}
    with serving(*options, cwd=tmp_path, env=key) as client:
        assert client.get("/v1/rules").status_code == 401
        client.headers["Authorization"] = "Bearer sesame"
        (known,) = classify(client, pair("Gita sold the canoe.", "Gita", "canoe"))["results"]
        assert (known["relation"], known["rule"]["relation"]) == ("sold", "sold")
        assert client.post("/v1/rules", json={"rules": [ACQUIRED]}).status_code == 201
        crash(client.process)
    with serving(*options, cwd=tmp_path) as client:
        answer = classify(client, DEAL)
        assert (answer["results"][0]["relation"], answer["rules_version"]) == ("acquired", 1)


def test_the_full_model_is_served_by_its_name(full):
    with serving("--model", "full") as client:
        assert client.get("/v1/info").json()["model"] == full.label
