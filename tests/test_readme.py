"""The README's commands and examples, and those of the page on Python, as they stand there."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from servers import serving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program's text against a new server, in a folder that looks like a clone."""
    folder = tmp_path_factory.mktemp("readme")
    (folder / "examples").symlink_to(ROOT / "examples")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    env = {"PATH": path, "RELGROUND_RULES_DB": str(folder / "rules.db"), "no_proxy": "*"}
    with serving(env=env) as client:

        def output(text, *program):
            command = [*program, text.replace("localhost:3000", client.base_url.netloc.decode())]
            done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True)
            assert done.returncode == 0, done.stderr
            return done.stdout.decode()

        yield output


def test_the_requests_get_the_answers_shown(run):
    def steady(answer):
        """A stored rule's id is random, and a score's last digits differ between processors."""
        return re.sub(r'"id":"\w+"|(?<=\d\.\d)\d+', "", answer.strip())

    examples = [block.removeprefix("$ ").split("\n", 1) for block in blocks("README.md", "console")]
    assert len(examples) == 3
    for command, shown in examples:
        assert steady(run(command, "sh", "-ec")) == steady(shown)


def test_the_commands_run(run):
    makes, commands = blocks("README.md", "sh")
    assert "relground serve" in run(f"make -n -C {ROOT} {makes.split()[1]}", "sh", "-ec")
    assert "<td>causes<td>" in run(f"{commands}cat facts.html", "sh", "-ec")


def test_the_python_examples_print_facts(run):
    examples = [*blocks("README.md", "python"), *blocks("docs/usage.md", "python")]
    facts = [
        "Lind born_in Accra",
        "Adobe acquired Macromedia",
        "Adobe Macromedia",
        "founded_by John",
    ]
    for example, fact in zip(examples, facts, strict=True):
        assert fact in run(example, sys.executable, "-c")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]
