"""Drives the site in Chromium."""

import shutil
from contextlib import contextmanager
from typing import NamedTuple

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.support.site import ADMIN_ACCOUNT


class AccessibilityViolation(NamedTuple):
    url: str
    rule: str
    html: str


@contextmanager
def open_admin_page(site, allowed_error=""):
    """Create the first admin of `site`, and yield their page.

    Fails on any script error or violation of the content security policy whose message lacks `allowed_error`.
    """
    error_messages = []

    def record_console_error(message):
        if message.type == "error":
            error_messages.append(message.text)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=site.url, viewport={"width": 1360, "height": 900})
        page.on("pageerror", lambda error: error_messages.append(str(error)))
        page.on("console", record_console_error)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(site.invitation_url)
        for name, value in ADMIN_ACCOUNT.items():
            page.fill(f"[name={name}]", value)
        click_control(page, "Create account")
        yield page
    assert [message for message in error_messages if not (allowed_error and allowed_error in message)] == []


def click_control(page, name):
    """Click the first button or link of the page's main content whose name contains `name`."""
    main = page.get_by_role("main")
    main.get_by_role("button", name=name).or_(main.get_by_role("link", name=name)).first.click()
    page.wait_for_load_state()


def open_section(page, name):
    """Follow the link `name` in the project's navigation."""
    page.get_by_role("navigation", name="Project").get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def find_accessibility_violations(page):
    violations = Axe().run(page).response["violations"]
    return [AccessibilityViolation(page.url, rule["id"], rule["nodes"][0]["html"]) for rule in violations]


def press_keys(page, *keys):
    page.wait_for_load_state()
    for key in keys:
        page.keyboard.press(key)


def open_example_project(page, server):
    """Create the example project, with the scripted `server` as its writer and judge."""
    click_control(page, "Open the example project")
    open_section(page, "Models")
    click_control(page, "SmolLM2-1.7B-Instruct")
    page.get_by_label("Server URL").fill(server.url)
    click_control(page, "Save and check")
