"""Makes a missing template variable fail the test, also in `{% if %}` and `{% for %}`, where Django ignores it."""

from contextvars import ContextVar

import pytest
from django.http import QueryDict
from django.template.base import FilterExpression, Variable, VariableDoesNotExist
from django.template.defaultfilters import default

THIRD_PARTY_TEMPLATE_PREFIXES = ("django/", "drf_spectacular/")

has_default = ContextVar("has_default", default=False)
resolve_expression = FilterExpression.resolve
resolve_variable = Variable.resolve


def resolve_expression_strictly(expression, context, ignore_failures=False):
    token = has_default.set(any(function is default for function, _ in expression.filters))
    try:
        return resolve_expression(expression, context, ignore_failures)
    finally:
        has_default.reset(token)


def resolve_variable_strictly(variable, context):
    """Fail unless the variable exists, has a `default` filter, or is looked up on None or on a query string."""
    try:
        return resolve_variable(variable, context)
    except VariableDoesNotExist as error:
        container = error.params[-1]
        template_name = context.render_context.template.name or ""
        is_optional = has_default.get() or container is None or isinstance(container, QueryDict)
        if is_optional or template_name.startswith(THIRD_PARTY_TEMPLATE_PREFIXES):
            raise
        # pytest's failure is not an Exception, so the template's tags cannot swallow it.
        pytest.fail(f"{template_name} uses the undefined variable {variable}.", pytrace=False)


@pytest.fixture(autouse=True)
def strict_templates(monkeypatch):
    monkeypatch.setattr(FilterExpression, "resolve", resolve_expression_strictly)
    monkeypatch.setattr(Variable, "resolve", resolve_variable_strictly)
