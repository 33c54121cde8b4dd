import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from servers import serving

ROOT = Path(__file__).parents[1]


def test_a_wheel_serves_outside_the_checkout(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    home = tmp_path / "env"
    venv.create(home)
    python = home / "bin" / "python"
    install = [
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        wheel,
    ]
    subprocess.run([sys.executable, *install], check=True)
    # Dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored, so
    # the checkout, which is installed through one, stays out of reach.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    with serving(command=[home / "bin" / "relground"], cwd=tmp_path) as client:
        documents = [{"text": "Kofi Lind was born in Accra."}]
        (result,) = client.post("/v1/extract", json={"documents": documents}).json()["results"]
    assert [triple["relation"] for triple in result["triples"]] == ["born_in"]
