"""The review page against Label Studio's in Chromium, on the same maths traces. It needs PostgreSQL in DATABASE_URL."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median
from time import perf_counter
from typing import NamedTuple

from playwright.sync_api import Browser, Page, StorageState, sync_playwright

from benchmarks import label_studio
from benchmarks.processbench import generate_judged_cases
from benchmarks.result import Result, check_maximum, compare_with_peer
from benchmarks.sites import import_cases, start_postgresql_site
from benchmarks.timing import get_elapsed_ms
from tests.support.site import ADMIN_ACCOUNT

ROUND_COUNT = 60
READING_DELAY_MS = 700
WARM_UP_MS = 30_000
LATE_DOWNLOAD_WAIT_MS = 2_000
MAX_PAGE_SIZE_KB = 500
TARGET_FIRST_TASK_SPEEDUP = 5
TARGET_SUBMIT_SPEEDUP = 10

# JavaScript expressions that identify the visible task once it can be submitted, and are falsy until then.
APTER_TASK_EXPRESSION = "document.querySelector('.task:not([hidden])')?.dataset.review"
APTER_STAGE_EXPRESSION = f"{APTER_TASK_EXPRESSION} + document.querySelector('.task:not([hidden])')?.className || null"
PEER_TASK_EXPRESSION = """
    [...document.querySelectorAll('button:enabled')].some((button) => button.innerText.trim() === 'Submit')
    && document.querySelector('.lsf-main-content')?.innerText.match(/Trace \\d+/)?.[0]
""".strip()

TIMER_SCRIPT = """() => {
    const getVisibleTask = () => TASK_EXPRESSION;
    const previousTask = getVisibleTask();
    const listenerOptions = {capture: true, once: true};
    window.submitLatency = new Promise((resolve) => {
        function startTimer(event) {
            if (event.key === 'Control') return addEventListener('keydown', startTimer, listenerOptions);
            function checkFrame() {
                const task = getVisibleTask();
                if (task && task !== previousTask) setTimeout(() => resolve(performance.now() - event.timeStamp));
                else requestAnimationFrame(checkFrame);
            }
            requestAnimationFrame(checkFrame);
        }
        addEventListener('keydown', startTimer, listenerOptions);
    });
}"""
"""Times from the next key press to the end of the first frame that shows another task."""


class ReviewApp(NamedTuple):
    """How to reach the review page of a product."""

    base_url: str
    sign_in_path: str
    credentials: dict[str, str]
    review_path: str
    task_expression: str


class PageLoad(NamedTuple):
    page: Page
    first_task_ms: float
    transferred_kb: float


def measure_review_latency(options: Namespace) -> Iterator[Result]:
    if not (options.data and options.peer_python):
        return
    cases = list(generate_judged_cases(options.data, options.tasks))
    with ExitStack() as exit_stack:
        peer = exit_stack.enter_context(label_studio.start_server(Path(options.peer_python)))
        project_id = label_studio.create_project(peer.client)
        label_studio.import_tasks(peer.client, project_id, label_studio.serialize_tasks(cases))
        site = exit_stack.enter_context(start_postgresql_site())
        import_cases(site, cases)
        browser = exit_stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        apter_load = _load_review_page(browser, _describe_apter(site.url))
        peer_load = _load_review_page(browser, _describe_peer(str(peer.client.base_url), project_id))
        measure = f"The review page with an empty cache, KB (Label Studio: {peer_load.transferred_kb:,.0f})"
        yield check_maximum(measure, apter_load.transferred_kb, MAX_PAGE_SIZE_KB)
        yield compare_with_peer(
            "First task, empty cache", apter_load.first_task_ms, peer_load.first_task_ms, TARGET_FIRST_TASK_SPEEDUP
        )
        yield from _compare_submissions(apter_load.page, peer_load.page)


def _describe_apter(base_url: str) -> ReviewApp:
    credentials = {"username": ADMIN_ACCOUNT["username"], "password": ADMIN_ACCOUNT["password1"]}
    return ReviewApp(base_url, "/sign-in/", credentials, "/p/p/review/", APTER_TASK_EXPRESSION)


def _describe_peer(base_url: str, project_id: int) -> ReviewApp:
    credentials = {"email": label_studio.ADMIN_EMAIL, "password": label_studio.ADMIN_PASSWORD}
    review_path = f"/projects/{project_id}/data?labeling=1"
    return ReviewApp(base_url, "/user/login/", credentials, review_path, PEER_TASK_EXPRESSION)


def _compare_submissions(apter_page: Page, peer_page: Page) -> Iterator[Result]:
    """Submit tasks on the two pages alternately.

    A blind check waits for the site, whose reply may be a second stage of the same task, so it is also reported alone.
    """
    non_blind_ms = []
    blind_ms = []
    peer_ms = []
    for _ in range(ROUND_COUNT):
        if apter_page.locator(".task:visible").get_attribute("data-stage") == "blind":
            blind_ms.append(_time_submission(apter_page, APTER_STAGE_EXPRESSION, "M"))
        else:
            non_blind_ms.append(_time_submission(apter_page, APTER_TASK_EXPRESSION, "Enter"))
        peer_ms.append(_time_submission(peer_page, PEER_TASK_EXPRESSION, "Control+Enter"))
    apter_ms = non_blind_ms + blind_ms
    name = "Submit until the next task shows"
    yield compare_with_peer(f"{name}, median", median(apter_ms), median(peer_ms), TARGET_SUBMIT_SPEEDUP)
    yield compare_with_peer(f"{name}, mean", fmean(apter_ms), fmean(peer_ms), TARGET_SUBMIT_SPEEDUP)
    yield compare_with_peer(f"{name}, median of {len(blind_ms)} blind checks", median(blind_ms), median(peer_ms), None)


def _time_submission(page: Page, task_expression: str, key: str) -> float:
    """Press `key`, and return the milliseconds until `task_expression` has a new value."""
    page.evaluate(TIMER_SCRIPT.replace("TASK_EXPRESSION", task_expression))
    page.keyboard.press(key)
    latency_ms = page.evaluate("window.submitLatency")
    page.wait_for_timeout(READING_DELAY_MS)
    return latency_ms


def _load_review_page(browser: Browser, app: ReviewApp) -> PageLoad:
    """Load the review page of `app` with a warm server and an empty browser cache."""
    page = browser.new_page(base_url=app.base_url, bypass_csp=True, storage_state=_sign_in_and_warm_up(browser, app))
    response_sizes = []
    devtools_session = page.context.new_cdp_session(page)
    devtools_session.send("Network.enable")
    devtools_session.on("Network.loadingFinished", lambda event: response_sizes.append(event["encodedDataLength"]))
    started_at = perf_counter()
    page.goto(app.review_path, wait_until="commit")
    page.wait_for_function(app.task_expression)
    first_task_ms = get_elapsed_ms(started_at)
    page.wait_for_timeout(LATE_DOWNLOAD_WAIT_MS)
    return PageLoad(page, first_task_ms, sum(response_sizes) / 1000)


def _sign_in_and_warm_up(browser: Browser, app: ReviewApp) -> StorageState:
    """Sign in to `app` and visit its review page in a separate browser context. Return only the cookies."""
    page = browser.new_page(base_url=app.base_url, bypass_csp=True)
    page.goto(app.sign_in_path)
    for field_name, value in app.credentials.items():
        page.fill(f"[name={field_name}]", value)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.goto(app.review_path)
    page.wait_for_function(app.task_expression)
    page.wait_for_timeout(WARM_UP_MS)
    cookies = page.context.storage_state()["cookies"]
    page.close()
    return {"cookies": cookies}
