"""A reward function for verl that has an APTER site score each rollout. It needs only the standard library.

Set `reward.custom_reward_function.path` to this file. Give these as its `reward_kwargs`, in lower case and without
the prefix, or as environment variables:

APTER_SITE, APTER_PROJECT  The site's address, and the project's short name.
APTER_TOKEN                An admin's token. Keep it in the environment, since verl logs its configuration.
APTER_RUN                  Any name. All workers that use it share one run.
APTER_ROLLOUTS_PER_STEP    Your batch size times `rollout.n`, since verl does not pass the step number.
APTER_POLICY               Optional: the model's name, for the dashboards.
"""

import ipaddress
import json
import logging
import os
import time
import uuid
from collections.abc import Mapping
from functools import cache
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

RETRY_TIMEOUT_SECONDS = 1800
RETRY_DELAY_SECONDS = 5
REQUEST_TIMEOUT_SECONDS = 600
POLL_SECONDS = 0.05
MAX_POLL_SECONDS = 2
MAX_BATCH_SIZE = 8192

logger = logging.getLogger(__name__)


def compute_score(
    data_source: str = "", solution_str: str = "", ground_truth: Any = None, extra_info: Any = None, **kwargs: Any
) -> dict[str, float] | list[dict[str, float]]:
    """Score the rollout `solution_str`, or the list `solution_strs` that verl's batch reward manager passes.

    A result has `score` and `unscored`. An unscored rollout gets the mean score of its query, and `unscored` is 1.
    """
    texts = kwargs.get("solution_strs", [solution_str])
    extra_infos = kwargs.get("extra_infos", [extra_info])
    rollouts = [_get_query_fields(info) | {"text": text} for text, info in zip(texts, extra_infos, strict=True)]

    site_url = _get_setting("site", kwargs).rstrip("/")
    project_url = f"{site_url}/api/projects/{_get_setting('project', kwargs)}"
    token = _get_setting("token", kwargs)
    policy = _get_setting("policy", kwargs, default="a model in verl")
    run_name = _get_setting("run", kwargs)
    rollouts_per_step = int(_get_setting("rollouts_per_step", kwargs, default="64"))
    run_number = _join_run(project_url, token, run_name, rollouts_per_step, policy)

    results = []
    for start in range(0, len(rollouts), MAX_BATCH_SIZE):
        batch = rollouts[start : start + MAX_BATCH_SIZE]
        for rollout_score in _score_batch(f"{project_url}/runs/{run_number}", token, batch):
            results.append(_build_result(rollout_score))
    return results if "solution_strs" in kwargs else results[0]


def _get_setting(name: str, kwargs: dict[str, Any], default: str = "") -> str:
    """Return `kwargs[name]`, or else the environment variable `APTER_{NAME}`, or else `default`."""
    variable_name = f"APTER_{name.upper()}"
    value = str(kwargs.get(name) or os.environ.get(variable_name) or default).strip()
    if not value:
        raise ValueError(f"Set {variable_name}, or give {name} in the reward's reward_kwargs.")
    return value


def _get_query_fields(extra_info: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the `query` ID or the `prompt` of a rollout from `extra_info`, since verl does not pass the prompt."""
    extra_info = extra_info or {}
    if extra_info.get("apter_query"):
        return {"query": extra_info["apter_query"]}
    prompt = extra_info.get("prompt", extra_info.get("question"))
    if prompt is None:
        raise ValueError("extra_info needs apter_query, prompt or question. The site's verl export has the first.")
    if isinstance(prompt, str):
        return {"prompt": [{"role": "user", "content": prompt}]}
    return {"prompt": [dict(message) for message in prompt]}


def _build_result(rollout_score: dict[str, Any]) -> dict[str, float]:
    if rollout_score["score"] is None:
        return {"score": rollout_score["neutral"], "unscored": 1.0}
    return {"score": rollout_score["score"], "unscored": 0.0}


@cache
def _join_run(project_url: str, token: str, name: str, rollouts_per_step: int, policy: str) -> int:
    """Create the run `name`, unless it exists, and return its number."""
    body = {"name": name, "rollouts_per_step": min(rollouts_per_step, MAX_BATCH_SIZE), "policy": policy}
    return _send_request("POST", f"{project_url}/runs/outside", token, body)["number"]


def _score_batch(run_url: str, token: str, rollouts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Submit `rollouts`, and poll until they are scored. If the judge fails, resubmit them."""
    batch_url = f"{run_url}/batches/{uuid.uuid4().hex}"
    body = {"rollouts": rollouts}
    deadline = time.monotonic() + RETRY_TIMEOUT_SECONDS
    poll_seconds = POLL_SECONDS
    state = _send_request("PUT", batch_url, token, body)
    while state["results"] is None:
        if state["error"]:
            _wait_for_retry(f"The rollouts were not scored. {state['error']}", deadline)
            state = _send_request("PUT", batch_url, token, body)
        else:
            poll_seconds = min(MAX_POLL_SECONDS, 1.2 * poll_seconds)
            time.sleep(poll_seconds)
            state = _send_request("GET", batch_url, token)
    return state["results"]


class _NoRedirectHandler(HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        """Follow no redirect, because urllib would send the token to its target."""


def _is_local_host(host: str) -> bool:
    """Return whether `host` is `localhost`, a loopback address, or an unspecified address such as 0.0.0.0."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _send_request(method: str, url: str, token: str, body: dict[str, Any] | None = None) -> Any:
    """Send `body` as JSON, and return the response's JSON. Retry connection errors, 429 and 5xx responses."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    request = Request(url, data, headers, method=method)
    proxy_handler = ProxyHandler({}) if _is_local_host(urlsplit(url).hostname or "") else ProxyHandler()
    opener = build_opener(_NoRedirectHandler, proxy_handler)
    deadline = time.monotonic() + RETRY_TIMEOUT_SECONDS
    while True:
        try:
            with opener.open(request, timeout=REQUEST_TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            message = f"The site answered {error.code}: {error.read(300).decode(errors='replace')}"
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code != HTTPStatus.TOO_MANY_REQUESTS:
                raise RuntimeError(message) from None
            _wait_for_retry(message, deadline)
        except (OSError, HTTPException) as error:
            _wait_for_retry(f"Cannot reach the site: {error}", deadline)


def _wait_for_retry(error_message: str, deadline: float) -> None:
    """Log `error_message` and sleep, or raise it if the monotonic time `deadline` has passed."""
    if time.monotonic() > deadline:
        raise RuntimeError(error_message) from None
    logger.warning("%s Trying again.", error_message)
    time.sleep(RETRY_DELAY_SECONDS)
