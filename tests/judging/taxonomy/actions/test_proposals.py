from criteria.selectors.framework import get_draft_criteria


def test_each_recurring_mode_is_proposed_once(mined_modes, project, expert, run_queued_jobs):
    expert.post("taxonomy-version", 1, approve="")
    run_queued_jobs()

    recurring_ids = [mode.id for mode in mined_modes.values() if len(mode.query_ids) > 2]
    assert sorted(project.proposals.values_list("mode", flat=True)) == sorted(recurring_ids)


def test_accepted_mode_becomes_a_penalty_criterion(mined_modes, project, expert):
    proposal = project.proposals.first()

    expert.post("proposal", proposal.id, name=proposal.name, definition=proposal.definition, target="", revision=0)

    criterion = get_draft_criteria(project)[-1]
    assert criterion.path == ("Reasoning errors", proposal.group)
    assert criterion.weight == -1
