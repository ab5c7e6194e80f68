import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0003_standard_names"),
        ("exchange", "0003_standard_names"),
        ("judging", "0005_field_options"),
        ("rubrics", "0004_field_options"),
        ("workspace", "0004_field_options"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="review",
            name="one_review",
        ),
        migrations.RenameIndex(
            model_name="reviewpriority",
            new_name="annotation__project_7e1a1d_idx",
            old_name="annotation__project_87d567_idx",
        ),
        migrations.AlterField(
            model_name="candidatejudge",
            name="baseline_judge",
            field=models.ForeignKey(
                help_text="The judge that the candidate would replace.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="judging.judge",
            ),
        ),
        migrations.AlterField(
            model_name="candidatejudge",
            name="member_ids",
            field=models.JSONField(help_text="The IDs of the judges whose verdicts the candidate combines."),
        ),
        migrations.AlterField(
            model_name="candidatejudge",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="candidate_judges", to="workspace.project"
            ),
        ),
        migrations.AlterField(
            model_name="candidatejudge",
            name="use_few_shot",
            field=models.BooleanField(default=False, help_text="The members have yet to get few-shot examples."),
        ),
        migrations.AlterField(
            model_name="defect",
            name="job",
            field=models.ForeignKey(
                help_text="The defect's latest job.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="workspace.job",
            ),
        ),
        migrations.AlterField(
            model_name="defect",
            name="suggestion",
            field=models.TextField(blank=True, help_text="The suggested item text."),
        ),
        migrations.AlterField(
            model_name="defect",
            name="suggests_removal",
            field=models.BooleanField(default=False, help_text="The reviewer suggests removing the item."),
        ),
        migrations.AlterField(
            model_name="label",
            name="inclusion",
            field=models.FloatField(help_text="The probability of inclusion in the audit sample.", null=True),
        ),
        migrations.AlterField(
            model_name="label",
            name="stream",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Imported"),
                    ("audit", "Blind check"),
                    ("hunt", "Non-blind review"),
                    ("adjudication", "Adjudication"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="committed",
            field=models.BooleanField(default=False, help_text="The blind verdicts are submitted, and are final."),
        ),
        migrations.AlterField(
            model_name="review",
            name="token",
            field=models.CharField(
                blank=True, help_text="The idempotency token of the last submission.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="reviewpriority",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="review_priorities",
                to="workspace.project",
            ),
        ),
        migrations.AlterField(
            model_name="reviewqueue",
            name="audited_count",
            field=models.PositiveIntegerField(default=0, help_text="Items sampled for the audit stream."),
        ),
        migrations.AlterField(
            model_name="reviewqueue",
            name="blind_rubrics",
            field=models.BooleanField(default=False, help_text="The audit samples responses, not single items."),
        ),
        migrations.AlterField(
            model_name="reviewqueue",
            name="next_ranking_time",
            field=models.FloatField(default=0, help_text="The Unix time before which no ranking is queued."),
        ),
        migrations.AlterField(
            model_name="reviewqueue",
            name="overlap",
            field=models.PositiveSmallIntegerField(default=1, help_text="The number of reviewers for each new task."),
        ),
        migrations.AlterField(
            model_name="reviewqueue",
            name="prioritized_count",
            field=models.PositiveIntegerField(default=0, help_text="Items sampled for the prioritized stream."),
        ),
        migrations.AlterField(
            model_name="reviewqueue",
            name="ranking_digest",
            field=models.CharField(blank=True, help_text="A digest of the last ranking's inputs.", max_length=16),
        ),
        migrations.AlterField(
            model_name="task",
            name="inclusion",
            field=models.FloatField(help_text="The current probability of inclusion in the audit sample.", null=True),
        ),
        migrations.AlterField(
            model_name="task",
            name="stream",
            field=models.CharField(
                choices=[
                    ("", "Imported"),
                    ("audit", "Blind check"),
                    ("hunt", "Non-blind review"),
                    ("adjudication", "Adjudication"),
                ],
                max_length=12,
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(
                fields=("response", "item_version", "reviewer", "stream"), name="unique_label"
            ),
        ),
        migrations.AddConstraint(
            model_name="lexicaloverlap",
            constraint=models.UniqueConstraint(fields=("response", "item_version"), name="unique_lexical_overlap"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(fields=("task", "reviewer"), name="unique_review"),
        ),
        migrations.AddConstraint(
            model_name="reviewpriority",
            constraint=models.UniqueConstraint(fields=("response", "item_version"), name="unique_review_priority"),
        ),
    ]
