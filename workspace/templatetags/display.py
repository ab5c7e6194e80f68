"""The filters and tags that are built into every template."""

import math
from collections.abc import Iterable, Mapping
from datetime import timedelta

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.safestring import SafeString

from apter.text import format_count
from apter.thinking import split_thinking
from workspace.models import Job, Project
from workspace.presenters import markup
from workspace.presenters.audit import format_audit_entry
from workspace.selectors.jobs import get_active_or_failed_jobs

ROOT_URL_NAMES = ("overview", "home")
"""Pages whose paths are a prefix of every other page's."""

register = template.Library()
register.filter("markdown", markup.render_markdown)
register.filter("markdown_inline", markup.render_inline_markdown)
register.filter("excerpt", markup.render_excerpt)
register.filter("word_diff", markup.render_word_diff)
register.filter("split_thinking", split_thinking)
register.filter("format_count", format_count)
register.filter("format_audit_entry", format_audit_entry)


@register.filter
def get_answer(response_text: str) -> str:
    """Return `response_text` without its thinking, or a placeholder if it has only thinking."""
    parts = split_thinking(response_text)
    return "(Thinking with no answer)" if parts.is_thinking_only else parts.answer


@register.filter
def get_item(mapping: Mapping[object, object], key: object) -> object:
    return mapping.get(key)


@register.filter
def get_name(names_by_code: Mapping[str, str], code: str) -> str:
    """Return the name for `code`, or `code` itself if it has none."""
    return names_by_code.get(code, code)


@register.filter
def has_active_job(jobs: Iterable[Job]) -> bool:
    return any(job.is_active for job in jobs)


@register.filter("percent")
def format_percent(fraction: float | None) -> str:
    if fraction is None:
        return "–"
    return _replace_minus_sign(f"{fraction:.0%}")


@register.filter("percentage_points")
def format_percentage_points(difference: float) -> str:
    """Format the `difference` of two fractions in percentage points, with its sign."""
    return _replace_minus_sign(f"{100 * difference:+.1f}")


@register.filter("percent_rounded_up")
def format_percent_rounded_up(fraction: float) -> str:
    """Format `fraction` rounded up to a tenth of a percent, so that an upper bound is never understated."""
    # Rounding first stops a floating-point error, as in 0.07 * 1000, from adding a tenth.
    tenths_of_percent = math.ceil(round(fraction * 1000, 6))
    return f"{tenths_of_percent / 10:g}%"


@register.filter
def format_metric(value: float | None) -> str:
    if value is None:
        return "undefined"
    return _replace_minus_sign(f"{value:.2f}")


@register.filter
def format_cost(cost: float) -> str:
    """Format `cost` with two decimals, or with up to six if it is below 1."""
    if cost >= 1:
        return f"{cost:,.2f}"
    return f"{cost:.6f}".rstrip("0").ljust(len("0.00"), "0")


@register.filter("weight")
def format_weight(weight: float) -> str:
    return _replace_minus_sign(f"{weight:+g}")


@register.filter("duration")
def format_duration(duration: timedelta) -> str:
    """Format `duration` in seconds below 90 seconds, in minutes below 90 minutes, and otherwise in hours."""
    seconds = round(duration.total_seconds())
    if seconds < 90:
        return f"{seconds} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


@register.simple_tag(name="project_url", takes_context=True)
def build_project_url(context: Context, url_name: str, *arguments: object, **parameters: str | int | None) -> str:
    """Return the URL of the current project's page `url_name`, with the non-empty `parameters` as its query."""
    path = reverse(url_name, args=[context["project"].slug, *arguments])
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


@register.simple_tag(name="nav_link", takes_context=True)
def render_nav_link(context: Context, url_name: str, label: str) -> SafeString:
    """Render a sidebar link to `url_name`, which is marked as current on that page and on the pages below it."""
    url = build_project_url(context, url_name) if context["project"] else reverse(url_name)
    current_path = context["request"].path
    is_current = current_path == url if url_name in ROOT_URL_NAMES else current_path.startswith(url)
    return _render_link(url, label, is_current=is_current)


@register.simple_tag(name="tab_link", takes_context=True)
def render_tab_link(context: Context, url_name: str, label: str, count: int = 0) -> SafeString:
    """Render a tab that links to the current project's page `url_name`, with a non-zero `count` after its `label`."""
    url = build_project_url(context, url_name)
    if count:
        label = f"{label} ({count:,})"
    return _render_link(url, label, is_current=context["request"].path == url)


@register.simple_tag
def get_open_jobs(project: Project, kinds: str) -> list[Job]:
    """Return the active jobs of the space-separated `kinds`, preceded by the latest one if it failed."""
    return get_active_or_failed_jobs(project, kinds.split())


def _replace_minus_sign(number: str) -> str:
    """Replace the hyphen in a formatted `number` with the typographic minus sign."""
    return number.replace("-", "−")


def _render_link(url: str, label: str, *, is_current: bool) -> SafeString:
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if is_current else "false", label)
