import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

from servers import serving

ROOT = Path(__file__).parents[1]


def test_the_tutorial_goes_from_text_to_a_served_model(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.S)
    serve = next(n for n, block in enumerate(blocks) if block.startswith("relground serve"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["sh", "-ec", "".join([*blocks[:serve], blocks[serve + 2]])],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "never matches" not in done.stdout
    assert float(re.search(r"all \(micro\) +\S+ +\S+ +(\S+)", done.stdout)[1]) > 0.7

    assert "<urn:relground:relation:treats>" in (tmp_path / "medicines.ttl").read_text()

    def unlabelled(file):
        return [line.split(",", 3)[3] for line in file.read_text().splitlines()]

    filled = ROOT / "examples" / "medicines" / "rules.csv"
    assert unlabelled(tmp_path / "patterns.csv") == unlabelled(filled)

    settings = {"RELGROUND_RULES_DB": "medicines.db"}
    with serving(*blocks[serve].split()[2:], env=settings, cwd=tmp_path) as client:
        body = json.loads(blocks[serve + 1].split("'")[1])
        body["documents"].append({"text": "Orvastine did not relieve her heartburn."})
        stated, denied = client.post("/v1/extract", json=body).json()["results"]
    (triple,) = stated["triples"]
    found = triple["subject"]["text"], triple["relation"], triple["object"]["text"]
    assert found == ("Orvastine", "treats", "heartburn")
    assert triple["rule"]["relation"] == "treats"
    assert denied["triples"] == []
