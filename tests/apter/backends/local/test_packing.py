"""Tests of the prefix tree."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.model

TOKEN_ROWS = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def build_prefix_tree():
    from apter.backends.local.packing import build_prefix_tree

    return build_prefix_tree


@given(rows=TOKEN_ROWS)
def test_last_token_attends_to_exactly_its_own_row(build_prefix_tree, rows):
    tree = build_prefix_tree(rows)

    for row_index, row in enumerate(rows):
        last_node = tree.last_nodes[row_index]
        visible_nodes = [node for node in range(last_node + 1) if last_node < tree.subtree_ends[node]]
        assert [(tree.positions[node], tree.tokens[node]) for node in visible_nodes] == list(enumerate(row))


@given(rows=TOKEN_ROWS)
def test_each_distinct_prefix_has_one_node(build_prefix_tree, rows):
    prefixes = {tuple(row[:end]) for row in rows for end in range(1, len(row) + 1)}

    assert len(build_prefix_tree(rows).tokens) == len(prefixes)
