"""A server among other processes: keys, logs, signals, crashes and too much load."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import operations
from operations import documents
from servers import serving, wait_until

KEYS = {"RELGROUND_API_KEY": "sesame\n", "RELGROUND_READ_KEY": "peek"}


def test_kills_lose_no_acknowledged_rule_and_split_no_batch(tmp_path):
    figures = operations.kills(tmp_path / "rules.db", count=2)
    assert figures["acknowledged batches"] >= 2
    assert (figures["lost"], figures["half applied"]) == (0, 0)


def test_replicas_go_on_while_postgresql_restarts(postgres):
    figures = operations.restart(postgres, away=0.5, writes=2)
    assert [*figures["extractions by status"]] == [200]
    assert figures["a write while it is away"] == 503
    assert figures["rules listed while it is away"] == 2 * operations.BATCH


def test_too_much_load_gets_only_answers_and_refusals(tmp_path):
    figures = operations.overload(tmp_path / "rules.db", "--queue", 4, duration=2)
    assert {*figures["by status"]} == {200, 429}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    database = tmp_path_factory.mktemp("keyed") / "rules.db"
    with serving("--rules-db", database, "--queue", 2, env=KEYS) as client:
        yield client


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_every_route_needs_a_key_and_every_change_the_full_one(keyed):
    changes = set()
    for path, methods in keyed.get("/openapi.json").json()["paths"].items():
        for method in methods:
            none, wrong, read, full = (
                keyed.request(method, path, json={}, headers=headers).status_code
                for headers in ({}, bearer("sesam"), bearer("peek"), bearer("sesame"))
            )
            assert (none, wrong) == (401, 401)
            assert full in (200, 404, 422)
            assert read in (full, 403)
            changes |= {f"{method} {path}"} if read == 403 else set()
    assert changes == {
        *(f"post /v1/rules{end}" for end in ("", "/import", "/rollback")),
        *(f"{method} /v1/rules/{{id}}" for method in ("put", "delete")),
        *(f"{method} /v1/terms/{{type}}" for method in ("put", "post", "delete")),
    }


def test_the_log_is_json_with_a_request_id_and_no_text(keyed):
    headers = bearer("sesame") | {"X-Request-ID": "from-the-proxy"}
    bad = {"documents": [{"text": "Hush", "entities": [{"text": "Hushed"}]}]}
    answers = [
        keyed.post("/v1/extract", json=bad, headers=headers),
        keyed.get("/v1/rules/Hush?Hush", headers=headers | {"X-Request-ID": "Hush now"}),
    ]
    lines = [json.loads(line) for line in keyed.log().splitlines()]
    assert [(line["request_id"], line["route"], line["status"]) for line in lines[-2:]] == [
        ("from-the-proxy", "/v1/extract", 422),
        (answers[1].headers["X-Request-ID"], "/v1/rules/{id}", 404),
    ]
    assert "Hush" not in keyed.log()
    assert "sesame" not in keyed.log()


def send_without_waiting(client, body):
    own, content = socket.create_connection(("127.0.0.1", client.base_url.port)), json.dumps(body)
    head = f"Host: localhost\r\nAuthorization: Bearer peek\r\nContent-Length: {len(content)}"
    own.sendall(f"POST /v1/extract HTTP/1.1\r\n{head}\r\n\r\n{content}".encode())
    return own


def test_a_full_queue_says_when_to_retry_and_skips_a_client_that_left(keyed):
    def refused():
        answer = keyed.get("/v1/info", headers=bearer("peek"))
        return answer if answer.status_code == 429 else None

    body = documents(6000) | {"relations": ["born_in"]}
    body["documents"].append({"text": " " * 300_000})  # So large that they take turns.
    with send_without_waiting(keyed, body) as first:
        time.sleep(0.3)
        with send_without_waiting(keyed, body):
            time.sleep(0.3)
            answer = wait_until(refused)
        assert answer.headers["Retry-After"] == "1"
        assert [keyed.get(path).status_code for path in ("/readyz", "/metrics")] == [200, 200]
        assert first.recv(12) == b"HTTP/1.1 200"
    wait_until(lambda: '"status": 499' in keyed.log())


def test_a_dead_worker_is_replaced_and_sigterm_drains():
    with serving() as client, ThreadPoolExecutor(1) as pool:
        (worker,) = client.process.children()
        assert [own.laddr.port for own in client.process.net_connections()] == [
            client.base_url.port
        ]
        worker.kill()
        wait_until(lambda: client.get("/readyz").is_success)
        answer = pool.submit(client.post, "/v1/extract", json=documents(1500))
        wait_until(lambda: "batch_size_count 1.0" in client.get("/metrics").text)
        client.process.terminate()
        assert len(answer.result().json()["results"]) == 1500
        assert client.process.wait(60) == 0


def test_a_server_on_a_network_takes_no_change_without_a_key():
    from starlette.requests import Request

    from relground import Forbidden
    from relground.http.access import Access
    from relground.settings import Settings

    def check(path):
        scope = {
            "type": "http",
            "method": "POST",
            "path": path,
            "headers": [(b"host", b"localhost")],
        }
        Access(Settings(host="0.0.0.0")).check(Request(scope))

    check("/v1/extract")
    with pytest.raises(Forbidden, match="set RELGROUND_API_KEY"):
        check("/v1/rules")
