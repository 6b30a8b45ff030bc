"""The server as a browser and a fuzzer see it."""

import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow
HTML = (
    'theorem t : "</li><img src=x onerror=window.ran=1><script>window.ran=1</script>" = "" := rfl'
)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_playground_shows_html_as_text(server):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(server)
        page.get_by_text("a wrong step").click()
        expect(page.locator("#verdict")).to_contain_text("% chance")
        page.fill("#lean", HTML + "\n  skip" * 600)
        page.click("#predict")
        expect(page.locator("#details")).to_contain_text("was truncated")
        expect(page.locator("#lines li").first).to_have_text(HTML)
        assert page.evaluate("window.ran") is None and not page.locator("img").count()
    assert all(url.startswith(server) for url in asked)


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = ["run", f"{server}/openapi.json", "--checks", checks, "--seed", "0", "-n", "60"]
    program = shutil.which("schemathesis", path=sys.executable.rpartition("python")[0])
    assert subprocess.run([program, *command], cwd=tmp_path).returncode == 0
