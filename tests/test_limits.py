"""The stated limits, and the OpenAPI document against what the server does."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

from limits import BEFOREHAND, CASES
from relground import LimitExceeded, limits
from servers import serving


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving("--rules-db", tmp_path_factory.mktemp("limits") / "rules.db") as own:
        yield own


def test_each_limit_is_stated_and_has_a_case(client):
    stated = client.get("/v1/info").json()["limits"]
    assert stated.keys() - {"window_pieces", "pair_pieces"} == {*map(str.lower, CASES)}
    page = (Path(__file__).parents[1] / "docs" / "http.md").read_text()
    assert [name for name, size in stated.items() if f"{size:,}" not in page] == []


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(client, name):
    limit = getattr(limits, name)
    for route, body in [
        *([BEFOREHAND[name]()] if name in BEFOREHAND else []),
        CASES[name](2 * limit),
    ]:
        answer = client.post(route, json=body)
    client.post("/v1/rules/rollback", json={"version": 0})
    error = answer.json()["error"]
    assert (error["code"], f"the limit of {limit:,};" in error["message"]) == (
        "limit_exceeded",
        True,
    )


@pytest.mark.parametrize("name", [name for name in CASES if getattr(limits, name) <= 2000])
def test_input_at_a_limit_is_answered(client, name):
    route, body = CASES[name](getattr(limits, name))
    assert client.post(route, json=body).status_code == 200


def test_a_library_call_limits_each_document_and_a_server_their_sum(extractor, monkeypatch):
    monkeypatch.setattr(limits, "PAIRS", 3)
    born = "Kofi Lind was born in Accra. "
    assert len(extractor.extract([born] * 2)) == 2
    with pytest.raises(LimitExceeded, match=r"documents\[1\]: 4 or more pairs"):
        extractor.extract([born, born * 2])
    extractor.serving = True
    with pytest.raises(LimitExceeded, match="documents: 4 or more pairs"):
        extractor.extract([born] * 2)


def test_schemathesis_finds_no_fault(client, tmp_path):
    program = Path(sysconfig.get_path("scripts")) / "schemathesis"
    settings = Path(__file__).with_name("schemathesis.toml")
    options = "--phases fuzzing --max-examples 15 --seed 1".split()
    command = [
        program,
        "--config-file",
        settings,
        "run",
        f"{client.base_url}/openapi.json",
        *options,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
