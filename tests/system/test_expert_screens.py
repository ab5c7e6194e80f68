"""The expert's screens in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    click_control,
    find_accessibility_violations,
    open_admin_page,
    open_example_project,
    open_section,
    press_keys,
)

pytestmark = pytest.mark.browser


def test_the_framework_tree_is_edited_by_keyboard_and_by_mouse(site):
    with open_admin_page(site.start_server()) as page:
        click_control(page, "Open the example project")
        open_section(page, "Framework")
        visible_names = page.locator(".node:visible b")
        press_keys(page, "/", *"solving")
        ancestors = ["Mathematics", "Algebra", "Solving equations"]
        expect(visible_names).to_have_text([*ancestors, "Transforms equations validly", "Finds every solution"])
        press_keys(page, "Enter", "ArrowDown", "Shift+ArrowDown")
        expect(visible_names).to_have_text([*ancestors, "Finds every solution", "Transforms equations validly"])
        press_keys(page, "Enter")
        expect(page.get_by_label("Name")).to_be_focused()
        expect(page.get_by_label("Name")).to_have_value("Transforms equations validly")
        page.get_by_label("Scope").fill("Each step is reversible.")
        violations = find_accessibility_violations(page)
        press_keys(page, "Control+Enter")
        expect(page.locator(".node:focus")).to_contain_text("Each step is reversible.")

        page.get_by_label("Search the framework").fill("")
        page.locator(".node", has_text="Finds every solution").drag_to(page.locator(".node", has_text="Calculating"))
        expect(page.locator(".node:focus")).to_contain_text("Finds every solution")
        page.locator(".node", has_text="Medicine").first.locator("b").click()
        expect(page.get_by_text("Names warning signs")).to_be_hidden()

        click_control(page, "Review and publish")
        expect(page.get_by_text("3 items in 2 rubrics")).to_be_visible()
        expect(page.locator(".items .tag")).to_have_text(["Moved", "Changed"])
        violations += find_accessibility_violations(page)
        open_section(page, "Framework")
        for tab in ("Releases", "Proposals", "Gaps", "Retired", "Import and export"):
            click_control(page, tab)
            violations += find_accessibility_violations(page)
        assert violations == []


def test_a_rubric_is_previewed_and_regenerated_by_keyboard(site, server):
    with open_admin_page(site.start_server()) as page:
        open_example_project(page, server)
        open_section(page, "Rubrics")
        click_control(page, "I get heartburn")
        rubric_url = page.url
        expect(page.get_by_label("An answer", exact=True)).to_be_attached()
        press_keys(page, "t", *"Do not lie down", "Control+Enter")
        expect(page.get_by_text("Score 40%")).to_be_visible(timeout=30_000)
        violations = find_accessibility_violations(page)
        press_keys(page, "Escape", "g", *"Mention antacids", "Control+Enter")
        expect(page.get_by_role("status")).to_contain_text("regenerating it with your note")
        open_section(page, "Jobs")
        expect(page.get_by_text("Generated 1 rubric.")).to_be_visible(timeout=30_000)
        page.goto(rubric_url)
        expect(page.locator(".numbered .tag")).to_have_text(["New"] * 2 + ["Removed"] * 3)
        violations += find_accessibility_violations(page)
        for tab in ("Spot checks", "Automatic checks", "Prompts", "Generate rubrics", "Add a query"):
            open_section(page, "Rubrics")
            click_control(page, tab)
            violations += find_accessibility_violations(page)
        assert violations == []
