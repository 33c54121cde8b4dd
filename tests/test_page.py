"""The workbench, in a real browser."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from conftest import need
from servers import serving

EXAMPLES = Path(__file__).parents[1] / "examples" / "medicines"
KEY = "sesame"
MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    database = tmp_path_factory.mktemp("page") / "rules.db"
    with serving("--rules-db", database, env={"RELGROUND_API_KEY": KEY}) as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        yield client


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium"), "chromium on the path")
    with sync_playwright() as playwright:
        # No name but loopback's resolves, so the browser itself can call nobody either.
        closed = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, closed])


@pytest.fixture
def page(browser, server, request):
    """With no rule stored, and the key given. Any script error or outside request fails a test."""
    server.post("/v1/rules/rollback", json={"version": 0})
    with browser.new_context(viewport={"width": 1280, "height": 860}) as context:
        own, faults, home = context.new_page(), [], str(server.base_url)
        own.on("pageerror", lambda error: faults.append(error))
        own.on("dialog", lambda dialog: faults.append(dialog.message))
        own.on("request", lambda one: home in one.url or faults.append(one.url))
        own.goto(home)
        own.get_by_label("Key", exact=True).fill(KEY)
        own.keyboard.press("Enter")
        expect(own.locator("#info")).to_contain_text("general@")
        yield own
        if folder := os.environ.get("SCREENSHOTS"):
            own.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
        assert faults == []


def stored(server):
    return [(rule["relation"], rule["pattern"]) for rule in server.get("/v1/rules").json()["rules"]]


def press(page, name):
    """By keyboard."""
    page.get_by_role("button", name=name).first.press("Enter")


def test_a_triple_is_drawn_and_explained(page):
    page.get_by_label("Text", exact=True).fill(
        f"🎉 {MARKUP}\n\nKofi Lind was born in Accra. Hello."
    )
    expect(page.locator(".sentence .entity")).to_have_text(["Kofi Lind", "Accra"])
    expect(page.locator(".arc text")).to_have_text(["born_in"])
    expect(page.locator("#drawing")).to_contain_text(MARKUP)
    press(page, "Why Kofi Lind born_in Accra")
    expect(page.locator("#why .item").first).to_contain_text("reaches the threshold")
    expect(page.locator(".weighted")).to_have_text("Kofi Lind was born in Accra .".split())
    expect(page.locator(".alignment th[scope=row]")).to_contain_text(["SUBJ", "born", "OBJ"])


def test_from_a_pair_with_no_answer_to_a_tested_rule(page, server):
    text = "Aspirin eased the headache.\nThen aspirin relieved the headache.\n"
    text += "Aspirin did not ease the headache."
    page.get_by_label("Text", exact=True).fill(text)
    page.locator("#text").evaluate("area => area.setSelectionRange(1, 5)")
    expect(page.get_by_label("Selected words")).to_have_value("Aspirin")
    page.get_by_label("Type", exact=True).fill("drug")
    page.keyboard.press("Enter")
    expect(page.locator(".entity[data-type=DRUG]")).to_have_count(3)
    inside_the_last_word = """line => {
        const range = new Range(), text = line.lastChild;
        range.setStart(text, text.length - 5), range.setEnd(text, text.length - 4);
        const box = range.getBoundingClientRect();
        return [box.x, box.y + box.height / 2];
    }"""
    page.mouse.dblclick(*page.locator("#drawing p").first.evaluate(inside_the_last_word))
    expect(page.get_by_label("Selected words")).to_have_value("headache")
    page.get_by_label("Type", exact=True).fill("symptom")
    page.keyboard.press("Enter")
    expect(page.locator(".entity[data-type=SYMPTOM]")).to_have_count(3)

    page.locator(".entity").first.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator("#why h2").first).to_have_text("Why nothing holds from Aspirin to headache")
    press(page, "Make this a rule")
    page.keyboard.type("treats")
    expect(page.locator("#preview h2")).to_have_text(
        ["Matches: 1 exact, 1 soft", "2 answers would change"]
    )
    expect(page.locator("#preview .added").first).to_have_text("added: Aspirin treats headache")
    assert (stored(server), server.get("/v1/terms").json()["terms"]) == ([], {})
    page.keyboard.press("Enter")
    expect(page.locator(".arc text")).to_have_text(["treats", "treats"])
    assert stored(server) == [("treats", "SUBJ-DRUG eased the OBJ-SYMPTOM")]
    assert server.get("/v1/terms").json()["terms"] == {"DRUG": ["Aspirin"], "SYMPTOM": ["headache"]}


def test_a_bad_or_backwards_rule_is_explained(page, server):
    page.get_by_label("Pattern", exact=True).fill("SUBJ founded")
    expect(page.locator("#preview")).to_contain_text("has no OBJ")
    page.get_by_label("Pattern", exact=True).fill("SUBJ founded OBJ")
    page.get_by_label("Relation", exact=True).fill("founded_by")
    press(page, "Save rule")
    expect(page.get_by_role("alert")).to_contain_text("backwards")
    press(page, "Save anyway")
    expect(page.get_by_role("alert")).to_contain_text("Saved a rule")
    assert stored(server) == [("founded_by", "SUBJ founded OBJ")]


def test_patterns_are_labelled_by_keyboard(page, server):
    page.get_by_role("link", name="Rules").click()
    for kind in "drug", "condition":
        page.get_by_label("Type of the list").fill(kind)
        page.get_by_label("Terms from a file").set_input_files(EXAMPLES / f"{kind}s.txt")
        expect(page.get_by_label("Terms, one a line")).not_to_be_empty()
        press(page, "Add terms")
        expect(page.locator("#term-lists")).to_contain_text(kind.upper())
    page.get_by_role("link", name="Patterns").click()
    page.locator("#upload").set_input_files(EXAMPLES / "notes.txt")
    expect(page.locator("#mined input").first).to_be_focused()
    second, third = page.locator("#mined code").all_text_contents()[1:3]
    page.keyboard.press("Enter")
    page.keyboard.press("Alt+KeyB")
    page.keyboard.type("given_with\n")
    page.keyboard.press("Alt+KeyS")
    page.keyboard.type("causes\n")
    expect(page.locator("#mined .holds", has_text="saved")).to_have_count(2)
    assert {
        ("given_with", second),
        ("causes", third.replace("SUBJ", "_").replace("OBJ", "SUBJ").replace("_", "OBJ")),
    } <= {*stored(server)}
    assert [r["symmetric"] for r in server.get("/v1/rules").json()["rules"]].count(True) == 1
    page.get_by_label("Pattern", exact=True).fill("SUBJ-DRUG interacts with OBJ-DRUG")
    press(page, "Preview on all")
    expect(page.locator("#preview h2").first).to_contain_text("Matches: 10 exact")


def test_rules_are_imported_searched_edited_exported_and_rolled_back(page, server, tmp_path):
    rules = [(MARKUP, "SUBJ sued OBJ"), ("met", f"SUBJ met {MARKUP} OBJ")]
    (tmp_path / "rules.csv").write_text(
        "\ufeffRelation;Pattern\r\n" + "\r\n".join(map(";".join, rules))
    )
    page.get_by_role("link", name="Rules").click()
    page.get_by_label("Import").set_input_files(tmp_path / "rules.csv")
    expect(page.locator("#rule-list code")).to_have_text([rules[1][1], rules[0][1]])
    listed = server.get("/v1/rules").json()
    page.get_by_label("Search").fill("SUED")
    expect(page.locator("#rule-list code")).to_have_count(1)

    for outcome in "has changed since you read it", "Saved a rule":
        press(page, "Clear")
        press(page, "Edit")
        expect(page.get_by_label("Relation", exact=True)).to_have_value(MARKUP)
        theirs = {"relation": MARKUP, "pattern": "SUBJ has sued OBJ"}
        server.put(f"/v1/rules/{listed['rules'][0]['id']}", json=theirs)
        page.get_by_label("Exact only").check()
        press(page, "Save rule")
        expect(page.get_by_role("alert")).to_contain_text(outcome)
    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_text().splitlines()[0])["match"] == "exact"
    expect(page.locator("#rule-list")).to_contain_text("exact only")
    press(page, "Delete")
    expect(page.locator("#rule-list")).to_contain_text("0 of 1 rule")

    page.get_by_role("link", name="History").click()
    press(page, f"View version {listed['rules_version']}")
    expect(page.locator("#past code")).to_have_count(2)
    press(page, f"Roll back to version {listed['rules_version']}")
    expect(page.get_by_role("alert")).to_contain_text("Rolled back")
    assert stored(server) == rules


def test_a_wrong_key_is_asked_for_again(page):
    press(page, "API key")
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("dialog")).to_contain_text("refused that key")
    page.keyboard.type(f"{KEY}\n")
    press(page, "Try an example")
    expect(page.locator("#triples")).to_contain_text("founded_by")


def test_nothing_is_wider_than_a_narrow_screen(page):
    page.set_viewport_size({"width": 340, "height": 700})
    press(page, "Try an example")
    press(page, "Why")
    expect(page.locator(".alignment")).to_be_visible()
    for view in "Patterns", "Rules", "History", "Try":
        page.get_by_role("link", name=view).click()
        expect(page.get_by_role("region", name=view)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_page_of_another_origin_can_neither_read_nor_change_rules(browser):
    with (
        serving() as open_server,
        serving() as other,
        browser.new_context(bypass_csp=True) as context,
    ):
        page = context.new_page()
        page.goto(f"{other.base_url}/v1/info")
        attempt = """async (url) => {
            const body = JSON.stringify({rules: [{relation: "r", pattern: "SUBJ x OBJ"}]});
            await fetch(url, {method: "POST", mode: "no-cors", body}).catch(() => {});
            return fetch(url).then((answer) => answer.text(), () => "unreadable");
        }"""
        before = stored(open_server)
        assert page.evaluate(attempt, f"{open_server.base_url}/v1/rules") == "unreadable"
        assert stored(open_server) == before
        assert open_server.log().count('"status": 403') == 2
