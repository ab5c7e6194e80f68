"""The project API returns what the first release returned for the same data."""

import hashlib
import math

from django.test import Client

from tests.support.format_1 import read_api_recording
from workspace.models import User

DISPLAY_TEXT_KEYS = {"detail"}
"""The values of these keys are sentences for people, which may be reworded."""
MISSING = "<missing>"


def iter_differences(expected, actual, path=""):
    """Yield a line for each value in which the JSON `actual` differs from `expected`. It may have further keys."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if not (key in DISPLAY_TEXT_KEYS and key in actual):
                yield from iter_differences(value, actual.get(key, MISSING), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, value in enumerate(expected):
            yield from iter_differences(value, actual[index], f"{path}[{index}]")
    elif isinstance(expected, float) and isinstance(actual, int | float):
        if not math.isclose(expected, actual, abs_tol=1e-9):
            yield f"{path}: expected {expected}, got {actual}"
    elif expected != actual:
        yield f"{path}: expected {expected!r:.150}, got {actual!r:.150}"


def find_first_difference(recorded, response):
    if response.status_code != recorded["status"]:
        return f"expected status {recorded['status']}, got {response.status_code}"
    if "json" in recorded:
        return next(iter_differences(recorded["json"], response.json()), None)
    # A workbook contains the time of its creation. The same data is also recorded as CSV.
    is_workbook = response["Content-Disposition"].endswith('.xlsx"')
    if not is_workbook and hashlib.sha256(response.getvalue()).hexdigest() != recorded["sha256"]:
        return "the downloaded file differs"
    return None


def test_every_recorded_response_is_unchanged(clinic, recording_time):
    clients = {}
    for user in User.objects.filter(is_active=True):
        clients[user.username] = Client(raise_request_exception=False)
        clients[user.username].force_login(user)
    differences = []
    for recorded in read_api_recording()["responses"]:
        response = clients[recorded["user"]].get(recorded["url"])
        difference = find_first_difference(recorded, response)
        if difference:
            differences.append(f"{recorded['url']} as {recorded['user']}: {difference}")
    assert not differences, "\n".join(differences)
