"""Tests of which requests bypass a proxy. A second scripted server stands in for the proxy."""

import pytest

from apter import verl_reward
from apter.backends import connect
from apter.backends.base import ModelSpec
from apter.http import ApiTransport
from apter.proxies import should_bypass_proxy
from tests.support.scripted_server import ScriptedResponse, ScriptedServer


@pytest.fixture
def proxy(monkeypatch):
    proxy_server = ScriptedServer()
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy_server.url.removesuffix("/v1"))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    yield proxy_server
    proxy_server.stop()


def test_model_on_loopback_is_called_directly(server, proxy):
    connect(ModelSpec("m", server.url, "sk-very-secret"))

    assert proxy.requests == []


def test_other_model_server_is_called_through_the_proxy(server, proxy, monkeypatch):
    monkeypatch.setattr("apter.backends.server.transport.should_bypass_proxy", lambda url: False)

    connect(ModelSpec("proxied", server.url))

    assert server.requests == []


def test_site_on_loopback_is_called_directly(server, proxy):
    server.queued = [ScriptedResponse(200, {"id": 1}, {})]

    ApiTransport(server.url, "runs/1", "token").send_request("POST", "batches", json={})

    assert proxy.requests == []


def test_verl_reward_calls_a_site_on_loopback_directly(server, proxy):
    server.queued = [ScriptedResponse(404, {"detail": "No such project"}, {})]
    proxy.queued = [ScriptedResponse(403, "Forbidden by the proxy", {})]

    with pytest.raises(RuntimeError, match="No such project"):
        verl_reward.compute_score(extra_info={"prompt": "Why?"}, site=server.url, project="p", token="t", run="r")


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("LOCALHOST:8000", True),
        ("judge.localhost", True),
        ("127.0.0.2", True),
        ("0.0.0.0:8000", True),
        ("[::1]:8000", True),
        ("[::ffff:127.0.0.1]", True),
        ("gpu1.cluster.example", True),
        ("vllm.example:8000", True),
        ("vllm.example:8001", False),
        ("localhost.example", False),
        ("127.0.0.1.example", False),
    ],
)
def test_only_local_and_internal_hosts_bypass_the_proxy(monkeypatch, host, expected):
    monkeypatch.setenv("APTER_INTERNAL_MODEL_HOSTS", "*.cluster.example, vllm.example:8000")

    assert should_bypass_proxy(f"http://{host}/v1") is expected


def test_internal_hosts_can_be_listed_in_a_file(monkeypatch, tmp_path):
    hosts_path = tmp_path / "hosts"
    hosts_path.write_text("vllm.example\n")
    monkeypatch.setenv("APTER_INTERNAL_MODEL_HOSTS_FILE", str(hosts_path))

    assert should_bypass_proxy("http://vllm.example/v1")
