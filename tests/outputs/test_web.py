import csv
import http.client
import json
import shutil
import signal
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.requests import Request

from inspector.grading.dataset import read_data
from inspector.outputs.web import WebSettings
from inspector.outputs.web.access import Access
from tests.support import inspector, need_program, running

pytestmark = pytest.mark.xdist_group("web")
HOSTILE = "=1+1<img src=x onerror=alert(1)>'"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def line(mill_model, paper_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    other = shutil.copytree(paper_model, folder / HOSTILE)
    rest = f"""
        name = "{HOSTILE}"
        window = 10
        camera = {{ kind = "simulator", plc = true }}
        gap.target_class = "0.40"
        models.2 = "{other}"
        modbus.bind = "127.0.0.1:0"
        web.bind = "127.0.0.1:0"
    """
    with running(folder, mill_model, rest) as line:
        yield line


def token(line):
    return (line.config.state_dir / "token").read_text().strip()


def fetch(line, path, body=None, **headers):
    with closing(http.client.HTTPConnection(line.health["endpoints"]["web"])) as connection:
        headers["Content-Type"] = "application/json"
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@contextmanager
def browser_on(line, fragment="", **options):
    with (
        sync_playwright() as playwright,
        closing(
            playwright.chromium.launch(executable_path=need_program("chromium", "chromium-browser"))
        ) as browser,
    ):
        page, trouble, home = (
            browser.new_page(**options),
            [],
            f"http://{line.health['endpoints']['web']}/",
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.on("request", lambda request: home[:-1] in request.url or trouble.append(request.url))
        page.goto(home + fragment)
        yield page
        assert not trouble


def test_actions_need_the_token_and_other_origins_and_hosts_are_refused(line):
    action, bearer = {"action": "acknowledge"}, f"Bearer {token(line)}"
    assert (line.config.state_dir / "token").stat().st_mode & 0o777 == 0o600
    assert fetch(line, "/api/live")[0] == 200
    assert fetch(line, "/api/live", Host="rebound.example")[0] == 403
    assert fetch(line, "/api/action", action)[0] == 401
    assert fetch(line, "/api/action", action, Authorization="Bearer wrong")[0] == 401
    assert (
        fetch(line, "/api/action", action, Authorization=bearer, Origin="http://other.example")[0]
        == 403
    )
    assert fetch(line, "/api/action", {"action": "x" * 9000}, Authorization=bearer)[0] == 413
    assert fetch(line, "/api/pictures/..%2Ftoken")[0] in (400, 404)
    assert fetch(line, "/api/action", action, Authorization=bearer)[0] == 200
    line.wait(lambda: "acknowledge" in fetch(line, "/api/history?topic=event&status=action")[1], 10)


def test_off_loopback_reading_needs_the_token_too():
    def refusal(path, **headers):
        pairs = [
            (name.encode(), value.encode())
            for name, value in ({"host": "192.0.2.1:8080"} | headers).items()
        ]
        found = Access(WebSettings(bind="0.0.0.0:8080"), "secret").refusal(
            Request({"type": "http", "method": "GET", "path": path, "headers": pairs})
        )
        return found and found[0]

    assert [refusal(path) for path in ("/", "/api/live", "/metrics", "/static/page.js")] == [
        401,
        401,
        401,
        None,
    ]
    assert refusal("/api/live", authorization="Bearer secret") is None
    assert refusal("/api/live", authorization="Bearer secret", host="rebound.example") == 403


def test_metrics(line):
    line.wait(lambda: 'inspector_size_um{point="d50"}' in fetch(line, "/metrics")[1], 10)
    assert all(
        text in fetch(line, "/metrics")[1]
        for text in ("inspector_up 1.0", 'inspector_triggers_total{outcome="inspected"}')
    )


def test_an_operators_shift(line):
    with browser_on(line) as page:
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.locator("#control strong")).to_have_text("Automatic")
        expect(page.locator("#sensor strong")).to_have_text("Healthy")
        expect(page.locator("#frame")).to_have_js_property("naturalWidth", 640)
        expect(page.locator("#votes tr")).to_have_count(31)
        expect(page.locator("#size")).to_contain_text("D50")

        page.get_by_role("button", name="Hold gap").click()
        page.get_by_label("Token").fill(token(line))
        page.get_by_role("button", name="Unlock").click()
        expect(page.locator("#control")).to_contain_text("Held by the operator")
        page.get_by_role("button", name="Resume control").click()

        page.get_by_role("button", name="Dust").click()
        alarm = page.locator("#alarms li", has_text="clean the window")
        alarm.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_have_class("seen")
        page.get_by_role("button", name="Dust").click()

        page.get_by_label("Model").select_option("2")
        page.get_by_role("button", name="Switch").click()
        expect(page.locator("#model")).to_contain_text(HOSTILE)
        page.get_by_role("button", name="Roll back").click()
        expect(page.locator("#model")).to_contain_text("1: mill")

        page.get_by_role("button", name="History").click()
        page.get_by_label("Part").fill("7")
        page.get_by_role("button", name="Search").click()
        expect(page.locator("#rows tr")).to_have_count(1)
        page.get_by_label("Part").fill("' OR 1=1 --")
        page.get_by_role("button", name="Search").click()
        expect(page.locator("#rows")).to_have_text("Nothing matches.")
        with page.expect_download() as download:
            page.get_by_role("button", name="Shift report").click()
        report = download.value.path().read_text()
        assert ("Hold by the page" in report, "<img src=x" in report) == (True, False)

        line.daemon.send_signal(signal.SIGSTOP)
        try:
            expect(page.get_by_role("alert")).to_contain_text("NO CONNECTION")
        finally:
            line.daemon.send_signal(signal.SIGCONT)
        expect(page.locator("#offline")).to_be_hidden()


@pytest.mark.long
def test_a_review_on_a_phone_goes_into_a_label_set(slab_model, tmp_path):
    rest = 'camera = { kind = "simulator", rate_hz = 8 }\nweb.bind = "127.0.0.1:0"'
    with running(tmp_path, slab_model, rest) as line:
        line.wait(lambda: json.loads(fetch(line, "/api/reviews")[1])["waiting"], 60)
        with browser_on(
            line, f"#token={token(line)}", viewport={"width": 375, "height": 700}
        ) as page:
            expect(page.locator("#frame")).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            page.get_by_role("button", name="Review").click()
            card = page.locator("#review .panel").first
            expect(card.locator("img")).to_have_js_property("naturalWidth", 640)
            for name in ("rose", "light", "Confirm"):
                card.get_by_role("button", name=name).click()
            expect(page.get_by_role("status")).to_have_text("Added to the label set")
    (sample,) = read_data(tmp_path / "state/labels", ["colour", "veins"])
    assert (sample.labels, sample.stored.read(0).pixels.shape) == (("rose", "light"), (480, 640, 3))
    rows = list(csv.DictReader(inspector("export", tmp_path / "line.toml").stdout.splitlines()))
    assert [row["reason"] for row in rows if row["status"] == "action"] == ["review"]
