"""The review queue in Chromium, operated by keyboard."""

import json
import re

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
from tests.support.samples import build_case, to_jsonl
from tests.support.site import wait_until

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

CURRENT_TASK = ".task:visible"
QUEUE_URL = "/p/p/review/"
FIRST_REVIEW_PATTERN = "**/review/1/"


def build_case_with_items(item_count):
    """Build the case "size ITEM_COUNT", in which the judge finds every item met."""
    rubric = [{"id": f"R{number}", "text": f"Makes point {number}."} for number in range(1, item_count + 1)]
    return build_case(f"size {item_count}", judged="y" * item_count, rubric=rubric)


def serve_cases(site, *cases):
    (site.directory / "cases.jsonl").write_text(to_jsonl(*cases))
    site.run_command("import", "cases.jsonl", "--project", "p").check_returncode()
    return site.start_server()


def fetch_labels(page):
    """Return the stream and the verdict of each reviewer's label, by case ID and item ID."""
    labels_by_case = {}
    for line in page.request.get("/p/p/files/export/").text().splitlines():
        case = json.loads(line)
        labels = [verdict for verdict in case["responses"][0]["verdicts"] if "reviewer" in verdict]
        labels_by_case[case["id"]] = {label["item"]: (label["stream"], label["met"]) for label in labels}
    return labels_by_case


def submit_with_keys(page, *key_names, expected_message="Saved."):
    """Press `key_names` on the current task, and wait for the site's reply to the submission."""
    expect(page.locator(CURRENT_TASK)).to_be_visible()
    with page.expect_response(re.compile(r"/review/\d+/$")):
        press_keys(page, *key_names)
    expect(page.locator("#queue-message")).to_contain_text(expected_message)


def build_released_request(review_id, fields):
    """Build an unsent submission of `fields`, as the scripts of the first release store it."""
    return {
        "review": review_id,
        "url": f"{QUEUE_URL}{review_id}/",
        "stage": "sighted",
        "action": "submit",
        "fields": [*fields, ["action", "submit"], ["seconds", "4.2"]],
        "kept": fields,
        "token": f"{review_id}-2-3",
    }


def abort_after_sending(route):
    """Let the request reach the site, and drop the reply."""
    route.fetch()
    route.abort()


def test_all_four_defect_levels_can_be_reported_in_the_example_project(site, server):
    with open_admin_page(site.start_server()) as page:
        open_example_project(page, server)
        open_section(page, "Review")
        expect(page.locator(f"{CURRENT_TASK} .highlighted").first).to_be_visible()
        assert find_accessibility_violations(page) == []
        press_keys(page, "?")
        expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
        press_keys(page, "Escape")

        submit_with_keys(page, "Enter", expected_message="The failure is confirmed.")
        expect(page.locator(f"{CURRENT_TASK} .katex").first).to_be_visible()
        submit_with_keys(page, "2", "Enter", expected_message="Your verdict overrides the judge's.")
        submit_with_keys(page, "r", *"Needs a proof", "Control+Enter", expected_message="until it has been rewritten")
        item_defect_keys = ["j", "j", "f", *"Arbitrary", "Tab", *"Shows the sugar", "Control+Enter"]
        submit_with_keys(page, *item_defect_keys, expected_message="until the item has been fixed")

        open_section(page, "Defects")
        for state in ("Resolved", "Needs approval"):
            expect(page.get_by_text(state, exact=True)).to_have_count(1)
        expect(page.locator(".metrics b")).to_have_text(["2", "1", "1", "1"])
        page.emulate_media(color_scheme="dark")
        assert find_accessibility_violations(page) == []


def test_digits_select_an_item_in_rubrics_of_1_4_and_45_items(site):
    cases = [build_case_with_items(item_count) for item_count in (1, 4, 45)]
    with open_admin_page(serve_cases(site, *cases)) as page:
        page.goto(f"{QUEUE_URL}settings/")
        page.get_by_label("Blind checks, as a percentage").fill("0")
        page.get_by_label("whole rubric").check()
        click_control(page, "Save")
        open_section(page, "Review")

        for _ in cases:
            expect(page.locator(CURRENT_TASK)).to_be_visible()
            last_item_number = page.locator(f"{CURRENT_TASK} .task-item").count()
            submit_with_keys(page, *str(last_item_number), "U")

        expect(page.locator("#queue-empty")).to_be_visible()
        unmet_counts = {
            case_id: [met for _, met in labels.values()].count(False) for case_id, labels in fetch_labels(page).items()
        }
        assert unmet_counts == {"size 1": 1, "size 4": 1, "size 45": 1}


def test_a_blind_check_takes_one_key_per_item_and_reveals_a_disagreement(site):
    with open_admin_page(serve_cases(site, build_case_with_items(5))) as page:
        page.goto(f"{QUEUE_URL}settings/")
        page.get_by_label("whole rubric").check()
        click_control(page, "Save")
        page.goto(f"{QUEUE_URL}?queue=blind")

        submit_with_keys(page, *"mummM", expected_message="Your blind verdict is saved.")
        expect(page.locator(CURRENT_TASK)).to_contain_text("The judge sees it differently")
        submit_with_keys(page, "Enter", expected_message="Your verdict overrides the judge's.")

        assert fetch_labels(page)["size 5"] == {f"R{number}": ("audit", number != 2) for number in range(1, 6)}


def test_a_review_survives_a_reload_a_network_failure_and_a_lost_reply_and_can_be_undone(site):
    with open_admin_page(serve_cases(site, build_case_with_items(1)), allowed_error="net::ERR") as page:
        page.goto(QUEUE_URL)
        expect(page.locator(CURRENT_TASK)).to_be_visible()
        press_keys(page, *"mu", "n", *"Hard", "Escape")
        page.reload()
        expect(page.get_by_label("Unmet")).to_be_checked()

        page.route(FIRST_REVIEW_PATTERN, lambda route: route.abort())
        press_keys(page, "Enter")
        expect(page.locator("#unsent-warning")).to_contain_text("kept in this browser")
        assert fetch_labels(page) == {"size 1": {}}

        page.route(FIRST_REVIEW_PATTERN, abort_after_sending)
        page.reload()
        wait_until(lambda: fetch_labels(page)["size 1"])
        page.unroute_all(behavior="wait")
        expect(page.locator("#queue-message")).to_have_text("Saved.")
        assert fetch_labels(page) == {"size 1": {"R1": ("hunt", False)}}
        assert "1 review<" in page.request.get(f"{QUEUE_URL}mine/").text()

        page.goto(f"{QUEUE_URL}?review=1")
        expect(page.get_by_label("Note")).to_have_value("Hard")
        submit_with_keys(page, "Enter")
        press_keys(page, "z")
        expect(page.locator("#queue-message")).to_contain_text("Undone.")
        assert fetch_labels(page) == {"size 1": {}}
        submit_with_keys(page, *"mum", "Enter")
        assert fetch_labels(page) == {"size 1": {"R1": ("hunt", True)}}


def test_requests_and_drafts_in_the_first_releases_storage_format_are_sent_and_restored(site):
    cases = [build_case_with_items(1) | {"id": case_id, "prompt": case_id} for case_id in ("a", "b", "c")]
    with open_admin_page(serve_cases(site, *cases), allowed_error="status of 400") as page:
        # Review N is on response N, whose only item has the item version N.
        csrf_token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "apter_csrf")
        for response_id in (1, 2, 3):
            page.request.post(f"/p/p/responses/{response_id}/review/", headers={"X-CSRFToken": csrf_token})
        page.goto(f"{QUEUE_URL}?review=1")
        owner = page.locator("#review-queue").get_attribute("data-owner")
        assert re.fullmatch(r"1-1-\d{10}", owner), "user ID, project ID and the project's Unix creation time"
        page.goto(f"{QUEUE_URL}mine/")
        valid_fields = [["stage", "sighted"], ["1-choice", "unmet"], ["1-reason", "Too brief."]]
        incomplete_fields = [["stage", "sighted"], ["2-choice", "faulty"], ["2-wording", "Makes a point."]]
        draft_fields = [["stage", "sighted"], ["rubric_faulty", "on"], ["rubric_note", "Too short."], ["note", "Hard"]]
        stored_values = {
            "outbox": [build_released_request(1, valid_fields), build_released_request(2, incomplete_fields)],
            "draft-3-sighted": draft_fields,
        }
        page.evaluate("localStorage.clear()")
        for key, value in stored_values.items():
            page.evaluate(
                "([key, json]) => localStorage.setItem(key, json)", [f"apter-{owner}-{key}", json.dumps(value)]
            )

        page.goto(f"{QUEUE_URL}?review=3")

        draft_card = page.locator('.task[data-review="3"]')
        expect(draft_card.locator("[name=rubric_faulty]")).to_be_checked()
        expect(draft_card.locator("[name=rubric_note]")).to_have_value("Too short.")
        expect(draft_card.locator("[name=note]")).to_have_value("Hard")
        rejected_card = page.locator('.task[data-review="2"]')
        expect(rejected_card.locator(".task-error")).to_contain_text("say what is wrong with it")
        expect(rejected_card.locator("[value=faulty]")).to_be_checked()
        expect(rejected_card.locator("[name$=wording]")).to_have_value("Makes a point.")
        assert fetch_labels(page) == {"a": {"R1": ("hunt", False)}, "b": {}, "c": {}}
        assert page.evaluate("key => localStorage.getItem(key)", f"apter-{owner}-outbox") == "[]"


def test_maths_is_typeset_while_prices_and_html_stay_text(site):
    formulas = [r"$a*b*c$", r"\(x^2\)", r"so \[x\] here", r"$$\{1,2\}$$"]
    plain_texts = ["$5.00 to $10.00", "<<3*4=12>>", "<img src=/nothing.png onerror=alert(1)>", "<script>x()</script>"]
    response_text = "\n\n".join([*formulas, *plain_texts, r"$\frac{1}{$", "![a picture](/nothing.png) a\0b"])
    with open_admin_page(serve_cases(site, build_case(text=response_text))) as page:
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))

        page.goto(QUEUE_URL)

        expect(page.locator(f"{CURRENT_TASK} .katex annotation")).to_have_text(["a*b*c", "x^2", "x", r"\{1,2\}"])
        visible_text = page.locator(f"{CURRENT_TASK} .reading-pane").inner_text()
        assert [text for text in [*plain_texts, r"\frac{1}{"] if text not in visible_text] == []
        assert [url for url in requested_urls if "nothing" in url] == []
