from django.core.files.uploadedfile import SimpleUploadedFile


def test_pruning_disables_the_false_positive_mode_and_tests_on_other_traces(classified_modes, expert, run_queued_jobs):
    correct_trace_count = len(expert.get("taxonomy-traces", correct=1).context["page"])

    expert.post("taxonomy-version", 1, prune="")
    run_queued_jobs()

    context = expert.get("taxonomy").context
    assert [mode.id for mode in context["page"] if not mode.enabled] == [classified_modes["signs"].id]
    assert context["accuracy"].recall.value == 1
    assert context["accuracy"].recall.total == correct_trace_count // 2


def test_restoring_copies_an_earlier_version(mined_modes, project, expert):
    expert.post("mode", mined_modes["signs"].id, enabled="false")

    expert.post("taxonomy-version", 1, restore="")

    assert project.taxonomies.get(number=3).content_json == project.taxonomies.get(number=1).content_json


def test_downloaded_version_imports_unchanged(mined_modes, project, expert):
    file_content = expert.get("taxonomy-version", 1).content

    expert.post("import-taxonomy", file=SimpleUploadedFile("taxonomy.json", file_content))

    assert project.taxonomies.get(number=2).content == project.taxonomies.get(number=1).content
