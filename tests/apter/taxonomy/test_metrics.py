"""Pruning a taxonomy by its accuracy."""

from hypothesis import given
from hypothesis import strategies as st

from apter.errors import InvalidInputError
from apter.taxonomy.metrics import ClassifiedTrace, compute_accuracy, compute_mode_rates, select_modes_greedily

MODE_IDS = ["carry", "units", "signs", "ratio", "rates", "areas"]


@given(st.lists(st.frozensets(st.sampled_from(MODE_IDS), max_size=2), min_size=12, max_size=12))
def test_selection_is_better_than_random_or_no_mode_is(detections):
    traces = [ClassifiedTrace(index, index < 6, mode_ids) for index, mode_ids in enumerate(detections)]
    try:
        selected_ids = select_modes_greedily(MODE_IDS, traces)
    except InvalidInputError:
        for mode_id in MODE_IDS:
            rates = compute_mode_rates(mode_id, traces)
            assert rates.true_positive_rate.hits <= rates.false_positive_rate.hits
    else:
        pruned_traces = [trace._replace(detected_mode_ids=trace.detected_mode_ids & selected_ids) for trace in traces]
        assert compute_accuracy(pruned_traces).balanced_accuracy.value > 0.5
