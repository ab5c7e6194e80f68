import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0004_stored_values"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="rolloutbatch",
            name="one_batch",
        ),
        migrations.RemoveConstraint(
            model_name="run",
            name="one_run_number",
        ),
        migrations.RemoveConstraint(
            model_name="snapshot",
            name="one_snapshot",
        ),
        migrations.RemoveConstraint(
            model_name="step",
            name="one_step",
        ),
        migrations.AlterField(
            model_name="evaluationresult",
            name="criterion_scores",
            field=models.JSONField(default=dict, help_text="The score on each criterion's items."),
        ),
        migrations.AlterField(
            model_name="evaluationresult",
            name="reference_kind",
            field=models.CharField(blank=True, help_text="choice, maths, or empty if uncheckable.", max_length=10),
        ),
        migrations.AlterField(
            model_name="failedrollout",
            name="step",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="failed_rollouts", to="training.step"
            ),
        ),
        migrations.AlterField(
            model_name="failurestatisticscache",
            name="excluded_items_digest",
            field=models.CharField(
                help_text="A digest of the defective items that the statistics exclude.", max_length=16
            ),
        ),
        migrations.AlterField(
            model_name="repair",
            name="model_name",
            field=models.CharField(help_text="The model that generates the samples.", max_length=200),
        ),
        migrations.AlterField(
            model_name="repair",
            name="repaired_criteria",
            field=models.JSONField(default=list, help_text="The criteria that have an accepted sample."),
        ),
        migrations.AlterField(
            model_name="repair",
            name="sft_sample_ids",
            field=models.JSONField(help_text="The samples to train on. Null until they are generated.", null=True),
        ),
        migrations.AlterField(
            model_name="rolloutbatch",
            name="is_counted",
            field=models.BooleanField(default=False, help_text="It is part of a step, and only its results remain."),
        ),
        migrations.AlterField(
            model_name="rolloutbatch",
            name="step",
            field=models.PositiveIntegerField(
                help_text="The step number that an external trainer specified.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="rolloutbatch",
            name="verdicts",
            field=models.JSONField(help_text="For each rollout, the judge's verdict on each item.", null=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="external_name",
            field=models.CharField(blank=True, help_text="Set if a user's own trainer drives it.", max_length=200),
        ),
        migrations.AlterField(
            model_name="run",
            name="last_unscored_step",
            field=models.PositiveIntegerField(
                default=0, help_text="The last step at which the run paused because the judge scored no rollout."
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="pause_reason",
            field=models.TextField(blank=True, help_text="Set while a pause is pending."),
        ),
        migrations.AlterField(
            model_name="run",
            name="rollouts_per_step",
            field=models.PositiveIntegerField(
                default=1, help_text="For an external run, the number of rollouts that are grouped into one step."
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="uuid",
            field=models.UUIDField(default=uuid.uuid4, help_text="Names the checkpoint directory and uploaded parts."),
        ),
        migrations.AlterField(
            model_name="runpreflight",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="preflights", to="workspace.project"
            ),
        ),
        migrations.AlterField(
            model_name="runpreflight",
            name="rubric_ids",
            field=models.JSONField(default=list, help_text="The rubrics that passed the check."),
        ),
        migrations.AlterField(
            model_name="runpreflight",
            name="run",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="preflight", to="training.run"
            ),
        ),
        migrations.AlterField(
            model_name="runrubric",
            name="excluded_at_step",
            field=models.PositiveIntegerField(help_text="The first step that a defect excludes.", null=True),
        ),
        migrations.AlterField(
            model_name="runrubric",
            name="last_score",
            field=models.FloatField(help_text="The mean score of the query's latest scored rollouts.", null=True),
        ),
        migrations.AlterField(
            model_name="runrubric",
            name="rubric",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="run_rubrics", to="rubrics.rubric"
            ),
        ),
        migrations.AlterField(
            model_name="runrubric",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="run_rubrics", to="training.run"
            ),
        ),
        migrations.AlterField(
            model_name="sftsample",
            name="step",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sft_samples", to="training.step"
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="failure_counts",
            field=models.JSONField(help_text="Rows of criterion, rubric ID, failed rollouts, and all rollouts."),
        ),
        migrations.AlterField(
            model_name="step",
            name="gated_criteria",
            field=models.JSONField(
                default=list,
                help_text="Persistent criteria that are not repaired because the judge is not trusted on them.",
            ),
        ),
        migrations.AlterField(
            model_name="storedrollout",
            name="step",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="stored_rollouts", to="training.step"
            ),
        ),
        migrations.AddConstraint(
            model_name="rolloutbatch",
            constraint=models.UniqueConstraint(fields=("run", "key"), name="unique_batch_key"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="unique_run_number"),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("run", "step"), name="unique_snapshot_step"),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="unique_step_number"),
        ),
    ]
