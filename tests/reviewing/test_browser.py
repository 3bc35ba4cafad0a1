import os
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from served_runs import FLAGGED, ROWS, command, pet_run

import labelmend
from labelmend.decisions import Decisions
from labelmend.errors import InputError
from labelmend.reviewing.server import ReviewServer

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No `chromium` is on the PATH.")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a tab on a link or a run. A script error, or a request to elsewhere, fails the test."""
    faults = []

    def open_tab(target, **options):
        if not isinstance(target, str):
            target = stack.enter_context(ReviewServer(target, port=0, **options)).url
        page = profile.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: urlsplit(r.url).hostname == "127.0.0.1" or faults.append(r))
        page.goto(target)
        page.wait_for_selector(".stage")
        return page

    with (
        ExitStack() as stack,
        browser.new_context(viewport={"width": 1000, "height": 640}) as profile,
    ):
        yield open_tab
    assert faults == []


@pytest.fixture
def folder(tmp_path):
    return pet_run(tmp_path / "run")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def shows(page, selector, text):
    expect(page.locator(selector).first).to_have_text(text)


def on_disk(page, folder):
    """Each decision by id, once the page says that all are saved."""
    shows(page, ".status", "All saved")
    table = Decisions(folder).table().dropna(subset="time").set_index("id")
    return table["decided_label"].astype(object).mask(table["removed"], "removed").to_dict()


def test_review_undo_and_reload(visit, folder):
    page = visit(folder)
    assert "token" not in page.url
    press(page, "a k x s c f o Enter")
    shows(page, ".id", "5.png")
    press(page, "c o w l Enter Shift+Enter")
    shows(page, ".id", "6.png")
    first = {"0.png": "cat", "1.png": "dog", "2.png": "removed"}
    assert on_disk(page, folder) == first | {"4.png": "fox", "5.png": "owl"}

    press(page, "z")
    shows(page, ".id", "5.png")
    page.reload()
    shows(page, ".id", "5.png")
    press(page, "z")
    shows(page, "#toast", "Undone")
    press(page, "z")
    shows(page, ".id", "4.png")
    assert on_disk(page, folder) == first
    assert Decisions(folder).classes == ("cat", "dog", "fox")

    press(page, "w d e c Enter")
    shows(page, ".outcome", "Relabelled cat · saved")
    page.reload()
    shows(page, ".id", "0.png")
    press(page, "Backspace")
    expect(page.locator(".outcome")).to_have_count(0)
    assert set(on_disk(page, folder)) == {"1.png", "2.png"}


def test_update_learns_from_the_decisions(visit, tmp_path):
    true = np.arange(90) % 3
    vectors = np.random.default_rng(0).normal(size=(90, 8)) + 4 * np.eye(8)[true]
    labelmend.audit(None, true, embeddings=vectors, out=tmp_path / "run")
    with labelmend.review(tmp_path / "run", port=0) as server:
        page = visit(server.url)
        row = int(page.inner_text(".id"))
        press(page, "a")
        shows(page, ".badge", "1")
        press(page, "u")
        shows(page, "#toast", "Updated: the rest is ranked anew")
        expect(page.locator(".badge")).to_have_count(0)
    rows = Decisions(tmp_path / "run").folder.rows()
    assert rows.index[rows["trusted"] & rows["is_label_issue"]].tolist() == [row]


def test_an_update_ranks_anew_and_a_failed_one_says_why(visit, folder):
    def update(_):
        if not Decisions(folder).standing.decided.any():
            raise InputError("Not now.")
        pet_run(folder.path, gain=np.arange(ROWS) / ROWS)

    page = visit(folder, update=update)
    press(page, "u")
    expect(page.locator("dialog")).to_contain_text("Not now.")
    press(page, "Enter a u")
    expect(page.locator(f'.frame[title="{ROWS - 1}.png"]')).to_be_visible()
    shows(page, ".id", "1.png")
    press(page, "k")
    shows(page, ".id", f"{ROWS - 1}.png")


def test_two_tabs_do_not_overwrite_each_other_unnoticed(visit, folder):
    with ReviewServer(folder, port=0) as server:
        one, other = visit(server.url), visit(server.url)
        press(one, "a")
        assert on_disk(one, folder) == {"0.png": "cat"}
        press(other, "k")
        expect(other.locator("dialog")).to_contain_text("There: Relabelled cat")
        press(other, "x Enter")
        assert on_disk(other, folder) == {"0.png": "cat"}

        shows(other, ".id", "1.png")
        press(other, "x")
        on_disk(other, folder)
        press(one, "k")
        expect(one.locator("dialog")).to_contain_text("There: Removed")
        press(one, "o")
        assert on_disk(one, folder) == {"0.png": "cat", "1.png": "dog"}


def test_the_grid_settles_a_screenful_in_one_step(visit, folder):
    page = visit(folder)
    press(page, "g")
    page.wait_for_selector(".tile")
    press(page, "-")
    expect(page.locator(".tile")).to_have_count(FLAGGED)
    expect(page.locator(".tile .coarse")).to_have_count(FLAGGED)
    press(page, "Space ArrowRight x Enter")
    shows(page, ".empty h2", "No confusion is left open")
    accepted = {f"{row}.png": "cat" for row in range(2, FLAGGED)}
    assert on_disk(page, folder) == accepted | {"0.png": "dog", "1.png": "removed"}
    press(page, "z")
    expect(page.locator(".tile")).to_have_count(FLAGGED)
    assert on_disk(page, folder) == {}


def test_a_spot_check_is_blind_and_ends_in_an_interval(visit, tmp_path):
    folder = pet_run(tmp_path, order=[0, 1, 12, 15])
    page = visit(folder)
    press(page, "p")
    page.wait_for_selector(".sheet")
    press(page, "Shift+A")
    shows(page, ".stage figcaption", "1 of 4")
    assert ".png" not in page.content()
    press(page, "1 2")
    on_disk(page, folder)
    page.reload()
    shows(page, ".stage figcaption", "3 of 4")
    press(page, "1 s")
    shows(page, ".rate", "33.3%")
    shows(page, ".interval", "95% interval: 25.0% to 50.0%")


@pytest.mark.parametrize("images", [{}, {"images": None}], ids=["images", "none"])
def test_hostile_names_stay_text(visit, tmp_path, images):
    names = ("<b>x</b>", "../a&given=#", "=1+1", "__proto__")
    ids = np.array([f'"><script>document.title={row}</script>' for row in range(ROWS)], object)
    folder = pet_run(tmp_path, names, ids=ids, **images)
    page = visit(folder)
    shows(page, ".id", ids[0])
    shows(page, ".candidate.other .name", names[0])
    expect(page.locator(".candidate.given .thumb[title]")).to_have_count(6)
    press(page, "a c")
    page.keyboard.type("<i>new</i>")
    press(page, "Shift+Enter")
    shows(page, ".id", ids[2])
    assert on_disk(page, folder) == {ids[0]: names[0], ids[1]: "<i>new</i>"}
    for key, sight in [("g", ".tile"), ("m", "table")]:
        press(page, key)
        page.wait_for_selector(sight)
        assert page.locator("main :is(b, i, script)").count() == 0
    assert page.locator("td .name").all_inner_texts() == [*names, "<i>new</i>"]
    for keys, sight in [("j = Enter", "[placeholder$='into…']"), ("_ Enter", ".question")]:
        press(page, keys)
        page.wait_for_selector(sight)
    press(page, "Enter")
    shows(page, "td .tag", "=1+1")
    assert Decisions(folder).merges == {"=1+1": "__proto__"}
    press(page, "s Enter")
    expect(page.locator(".question")).to_contain_text("=1+1 will be a class of its own")
    press(page, "Enter")
    expect(page.locator("td .tag")).to_have_count(0)
    assert Decisions(folder).merges == {}


def test_a_killed_server_is_said_and_a_restarted_one_takes_what_waited(visit, folder):
    with command(folder) as (server, link):
        page = visit(link)
        press(page, "a")
        on_disk(page, folder)
        server.kill()
    press(page, "x")
    shows(page, "dialog h2", "Not saved")
    shows(page, ".status", "Not saved")
    with ReviewServer(folder, port=urlsplit(link).port) as restarted:
        shows(visit(restarted.url), ".id", "1.png")
        press(page, "Enter")
        assert on_disk(page, folder) == {"0.png": "cat", "1.png": "removed"}
