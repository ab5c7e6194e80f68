"""Grouping texts along links."""

from hypothesis import given
from hypothesis import strategies as st

from apter.taxonomy.grouping import group_linked_texts

TEXTS = ["carry", "units", "signs", "ratio", "rates", "areas"]
LINK_LISTS = st.lists(st.tuples(st.sampled_from(TEXTS), st.sampled_from(TEXTS)))
TARGET_COUNTS = st.integers(1, len(TEXTS))


@given(LINK_LISTS, TARGET_COUNTS)
def test_every_text_is_in_exactly_one_group(links, target_count):
    groups = group_linked_texts(TEXTS, links, target_count)
    assert sorted(text for group in groups for text in group) == sorted(TEXTS)


@given(LINK_LISTS, TARGET_COUNTS)
def test_group_count_is_at_least_the_target(links, target_count):
    assert len(group_linked_texts(TEXTS, links, target_count)) >= target_count


@given(LINK_LISTS, TARGET_COUNTS)
def test_unlinked_text_is_not_merged(links, target_count):
    groups = group_linked_texts(TEXTS, links, target_count)
    merged_texts = {text for group in groups if len(group) > 1 for text in group}
    linked_texts = {text for link in links for text in link}
    assert merged_texts <= linked_texts
