"""The pages in a real browser, on a phone's screen."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import COMMAND, GOOD, serving, write_rows

from leansieve import SearchOptions, evaluate, prove, summarize

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH"),
]
HTML = (
    'theorem t : "</li><img src=x onerror=window.ran=1><script>window.ran=1</script>" = "" := rfl'
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 390, "height": 700}) as page:
        yield page


def predict(page, text):
    page.fill("#lean", text)
    page.click("#predict")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_playground_shows_html_as_text(page, server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(server)
    predict(page, HTML + "\n  skip" * 600)
    expect(page.locator("#details")).to_contain_text("was truncated")
    expect(page.locator("#lines li").first).to_have_text(HTML)
    assert page.evaluate("window.ran") is None and not page.locator("img").count()
    assert all(url.startswith(server) for url in asked) and fits_the_screen(page)


def test_a_verdict_is_only_shown_for_the_text_in_the_box(page, server):
    page.goto(server)
    for nothing in ("", " \n", "-- A theorem will come.", "import Mathlib"):
        predict(page, nothing)
        expect(page.locator("#problem")).to_contain_text("nothing to judge")
        expect(page.locator("#result")).to_be_hidden()
    predict(page, GOOD)
    expect(page.locator("#details")).to_contain_text("its threshold of")
    expect(page.locator("#details")).to_contain_text("read the whole text")
    page.type("#lean", " ")
    expect(page.locator("#result")).to_be_hidden()
    predict(page, f"import Lean\n{GOOD}")
    expect(page.locator("#details")).to_contain_text("skipped the header")


def test_an_example_keeps_what_was_typed(page, server):
    page.goto(server)
    page.fill("#lean", GOOD)
    page.get_by_text("a wrong step").click()
    page.get_by_text("an induction").click()
    expect(page.locator("#verdict")).to_contain_text("% chance")
    page.click("#restore")
    expect(page.locator("#lean")).to_have_value(GOOD)
    expect(page.locator("#result")).to_be_hidden()
    page.get_by_text("a wrong step").click()
    page.fill("#lean", "My second text")
    for text in (GOOD, "My second text"):
        page.click("#restore")
        expect(page.locator("#lean")).to_have_value(text)


def test_the_caveat_is_shown_and_a_string_is_no_comment(page, server):
    page.goto(server)
    expect(page.locator("#caveat")).to_contain_text("Knows only small core-Lean problems")
    predict(page, 'def a := "a/-b"\ntheorem t : a ≠ "c-/d" := by decide')
    expect(page.locator("#details")).to_contain_text("read the whole text")


def test_it_does_not_wait_for_ever(page, server):
    page.clock.install()
    page.route("**/predict", lambda _: None)
    page.goto(server)
    predict(page, GOOD)
    page.clock.fast_forward(61_000)
    expect(page.locator("#problem")).to_contain_text("did not answer within 60 seconds")


def test_a_tree_shows_a_proof_only_if_it_counts(page, tmp_path):
    def searched(statement, calls):
        source = write_rows(tmp_path / "in.jsonl", [{"id": "t", "statement": statement}])
        prove(
            source,
            tmp_path / "out.jsonl",
            search=SearchOptions(lean_calls=calls),
            trees=tmp_path / "trees",
        )
        pages = list((tmp_path / "trees").iterdir())
        return page.goto(pages[0].as_uri()) if pages else None

    searched("theorem t : 1 = 1 := by sorry", 20)
    expect(page.locator("#proof")).to_be_visible()
    searched("theorem t : 1 = 1 := by sorry", 1)
    expect(page.locator("#doubt")).to_contain_text("before the strict check saw them")
    assert not page.locator("#proof, #goal-0.proved").count()
    searched("axiom a : False\ntheorem t : 1 = 1 := by sorry", 20)
    expect(page.locator("body")).to_contain_text("the strict check refused")
    assert not page.locator("#proof, #goal-0.proved").count()
    assert searched("theorem t : Nat.nope := by sorry", 20) is None


def test_a_summary_shows_what_is_known_and_no_more(page, tmp_path):
    rows = [
        {
            "problem": n % 6,
            "prover": "ab"[n % 4 // 2],
            "valid": n % 5 == 0,
            "error": "unknown constant 'a'",
        }
        for n in range(48)
    ]
    summarize(write_rows(tmp_path / "in.jsonl", rows), tmp_path / "summary")
    page.goto((tmp_path / "summary" / "summary.html").as_uri())
    expect(page.locator("#whole")).to_contain_text("20.8%")
    for said in (
        "a against b",
        "does not exist 38 100.0%",
        "record no audit",
        "do not record how long",
    ):
        expect(page.locator("body")).to_contain_text(said, use_inner_text=True)
    assert fits_the_screen(page)


def test_it_shows_that_it_waits_and_then_the_suspected_line(page, server):
    held = []
    page.route("**/predict", lambda route: held.append(route))
    page.goto(server)
    predict(page, GOOD + "  skip\n" * 200)
    expect(page.locator("#waiting")).to_be_visible()
    while not held:
        page.wait_for_timeout(20)
    held[0].fulfill(json={"valid": False, "p_valid": 0.1, "truncated": False, "error_line": 150})
    expect(page.locator(".suspect")).to_be_in_viewport()
    expect(page.locator("#verdict")).to_be_in_viewport()
    expect(page.locator("#waiting")).to_be_hidden()


def test_a_wrong_key_and_a_stopped_server_are_explained(page, shipped):
    with serving([*COMMAND, "serve", "--model", shipped], {"LEANSIEVE_API_KEY": "k"}) as (url, _):
        page.goto(url)
        predict(page, GOOD)
        expect(page.locator("#problem")).to_contain_text("needs its key")
        for key, shown in (("x", "key is wrong"), ("é→", "key is wrong"), ("k", "% chance")):
            page.fill("#key", key)
            page.click("#predict")
            expect(page.locator("body")).to_contain_text(shown, use_inner_text=True)
    page.click("#predict")
    expect(page.locator("#problem")).to_contain_text("cannot be reached")
    expect(page.locator("#result")).to_be_hidden()


def test_the_report_begins_with_its_answer(page, tiny_run, shipped, tmp_path):
    report = evaluate(tiny_run / "data" / "splits" / "test.jsonl", shipped, tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_text(report["answer"]["verdict"])).to_be_in_viewport()
    expect(page.locator("#answer")).to_contain_text("s of Lean with the model")
    page.evaluate("document.querySelectorAll('details').forEach((own) => { own.open = true })")
    assert fits_the_screen(page)
