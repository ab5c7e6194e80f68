def test_metrics_identify_the_mode_with_false_positives(classified_modes, expert):
    context = expert.get("taxonomy").context

    assert context["accuracy"].specificity.value == 1
    assert context["accuracy"].recall.value < 0.6
    false_positive_ids = {mode.id for mode, rates in context["modes_with_rates"] if rates.false_positive_rate.hits}
    assert false_positive_ids == {classified_modes["signs"].id}


def test_trace_list_has_the_traces_that_the_rate_counts(classified_modes, expert):
    recall = expert.get("taxonomy").context["accuracy"].recall

    assert len(expert.get("taxonomy-traces", correct=1).context["page"]) == recall.total
