"""The whole loop in Chromium. The policy is a real model; the writer and the judge are scripted."""

import zipfile

import pytest
from playwright.sync_api import expect

from apter import presets
from tests.support.browser import (
    click_control,
    find_accessibility_violations,
    open_admin_page,
    open_section,
    press_keys,
)
from tests.support.samples import to_jsonl

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


def wait_for_job_message(page, message):
    expect(page.locator(".job")).to_contain_text(message, timeout=240_000)


def fill_editor(page, name, scope=None):
    page.keyboard.type(name)
    expect(page.get_by_label("Name")).to_have_value(name)
    if scope:
        page.get_by_label("Scope").fill(scope)
    press_keys(page, "Control+Enter")
    expect(page.locator(".node:focus")).to_contain_text(name)


def publish_framework(page):
    open_section(page, "Framework")
    click_control(page, "Add a domain")
    fill_editor(page, "Medicine")
    for name in ("Primary care", "Self-care"):
        press_keys(page, "g")
        fill_editor(page, name)
    for name in ("Advises rest", "Advises water"):
        press_keys(page, "a")
        fill_editor(page, name, "What the patient can do at home.")
    click_control(page, "Review and publish")
    click_control(page, "Publish")
    expect(page.get_by_role("status")).to_contain_text("Release 1 is published")


def add_models_and_queries(page, site, server):
    for model, url in [("scripted", server.url), (presets.POLICY, "")]:
        open_section(page, "Models")
        click_control(page, "Add a model")
        page.get_by_label("Model", exact=True).fill(model)
        page.get_by_label("Server URL").fill(url)
        click_control(page, "Save and check")
    expect(page.get_by_text("Works")).to_have_count(2, timeout=240_000)
    queries = [{"prompt": f"What helps a cold on day {day}?"} for day in range(4)]
    query_file = site.write_file("queries.jsonl", to_jsonl(*queries))
    open_section(page, "Import and export")
    page.get_by_label("File", exact=True).set_input_files(query_file)
    click_control(page, "Preview")
    page.get_by_role("button", name="Import", exact=True).click()
    wait_for_job_message(page, "Added 4 queries")


def generate_and_approve_rubrics(page):
    open_section(page, "Rubrics")
    click_control(page, "Generate rubrics")
    click_control(page, "Start generating")
    wait_for_job_message(page, "Generated 4 rubrics")
    open_section(page, "Rubrics")
    click_control(page, "Review the drafts")
    click_control(page, "Edit")
    click_control(page, "Add an item")
    page.keyboard.type("Mentions sleep.")
    click_control(page, "Save and approve")
    expect(page.get_by_role("status")).to_contain_text("Saved and approved")
    for _ in range(3):
        with page.expect_navigation():
            press_keys(page, "a")
    expect(page.locator(".tag.calibrated")).to_have_count(4)


def sample_and_judge_responses(page):
    open_section(page, "Responses")
    click_control(page, "Sample responses")
    click_control(page, "Start sampling")
    wait_for_job_message(page, "4 new responses")
    open_section(page, "Responses")
    click_control(page, "Judge responses")
    click_control(page, "Start judging")
    wait_for_job_message(page, "9 new")


def train_and_open_dashboard(page):
    open_section(page, "Runs")
    click_control(page, "Launch a run")
    page.get_by_label("Steps", exact=True).fill("6")
    page.get_by_text("Advanced").click()
    page.get_by_label("Max output tokens").fill("8")
    page.get_by_label("Method", exact=True).select_option("rl")
    click_control(page, "Check the settings")
    expect(page.get_by_text("The judge answers.")).to_be_visible(timeout=240_000)
    click_control(page, "Launch on 4 queries")
    open_section(page, "Dashboard")
    expect(page.get_by_text("Persistent", exact=True).first).to_be_visible(timeout=240_000)
    click_control(page, "Advises water")
    expect(page.get_by_text("the need for water").first).to_be_visible()
    click_control(page, "run 1")
    wait_for_job_message(page, "The adapter is ready")
    with page.expect_download() as download:
        click_control(page, "Download the adapter")
    assert "adapter_model.safetensors" in zipfile.ZipFile(download.value.path()).namelist()


def test_from_an_empty_project_to_an_adapter(site, server):
    with open_admin_page(site.start_server()) as page:
        page.get_by_label("Project name").fill("Clinic")
        click_control(page, "Create project")
        publish_framework(page)
        add_models_and_queries(page, site, server)
        generate_and_approve_rubrics(page)
        sample_and_judge_responses(page)
        train_and_open_dashboard(page)
        violations = find_accessibility_violations(page)
        for name in page.get_by_role("navigation", name="Project").get_by_role("link").all_inner_texts():
            open_section(page, name)
            violations += find_accessibility_violations(page)
        assert violations == []
