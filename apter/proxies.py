"""The hosts that are called directly even if `HTTP_PROXY`, `HTTPS_PROXY` or `ALL_PROXY` is set."""

import ipaddress
import os
from fnmatch import fnmatchcase
from pathlib import Path

import httpx2

INTERNAL_HOSTS_VARIABLE = "APTER_INTERNAL_MODEL_HOSTS"


def should_bypass_proxy(url: str) -> bool:
    """Return whether the host of `url` is this machine, or one that the operator lists as internal."""
    return _is_local_host(httpx2.URL(url).host) or is_host_listed(url, _read_internal_hosts())


def is_host_listed(url: str, patterns: list[str]) -> bool:
    """Return whether `url` matches one of `patterns`, each of which is HOST or HOST:PORT and may contain `*`."""
    # Parsed by the library that will send the requests, so that the two cannot disagree about the host.
    try:
        parsed_url = httpx2.URL(url)
    except httpx2.InvalidURL:
        return False
    is_ipv6 = ":" in parsed_url.host
    host = f"[{parsed_url.host}]" if is_ipv6 else parsed_url.host
    default_port = 443 if parsed_url.scheme == "https" else 80
    host_and_port = f"{host}:{parsed_url.port or default_port}"
    # The bracket of an IPv6 address must not open a character class.
    globs = [pattern.lower().replace("[", "[[]") for pattern in patterns]
    return any(fnmatchcase(host, glob) or fnmatchcase(host_and_port, glob) for glob in globs)


def _is_local_host(host: str) -> bool:
    """Return whether `host` is `localhost`, a loopback address, or an unspecified address such as 0.0.0.0."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return address.is_loopback or address.is_unspecified


def _read_internal_hosts() -> list[str]:
    """Read the host patterns in `INTERNAL_HOSTS_VARIABLE`, or in the file that its `_FILE` variant names."""
    file_path = os.environ.get(f"{INTERNAL_HOSTS_VARIABLE}_FILE")
    value = Path(file_path).read_text(encoding="utf-8") if file_path else os.environ.get(INTERNAL_HOSTS_VARIABLE, "")
    return value.replace(",", " ").split()
