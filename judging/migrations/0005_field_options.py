import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import judging.models.responses


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0004_stored_values"),
        ("rubrics", "0004_field_options"),
        ("workspace", "0004_field_options"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="judge",
            name="one_judge_name",
        ),
        migrations.RemoveConstraint(
            model_name="response",
            name="one_response_id",
        ),
        migrations.RemoveConstraint(
            model_name="taxonomy",
            name="one_taxonomy_number",
        ),
        migrations.RenameIndex(
            model_name="verdictcacheentry",
            new_name="judging_ver_project_ea4114_idx",
            old_name="judging_rec_project_5b36ce_idx",
        ),
        migrations.AlterField(
            model_name="diagnosis",
            name="key",
            field=models.CharField(help_text="A digest of the model and its inputs.", max_length=32),
        ),
        migrations.AlterField(
            model_name="effectiveverdict",
            name="item_version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="effective_verdicts", to="rubrics.itemversion"
            ),
        ),
        migrations.AlterField(
            model_name="effectiveverdict",
            name="response",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="effective_verdicts",
                to="judging.response",
            ),
        ),
        migrations.AlterField(
            model_name="effectiveverdict",
            name="sampling_key",
            field=models.FloatField(
                db_index=True,
                default=judging.models.responses.generate_sampling_key,
                help_text="Random sort key for audits.",
            ),
        ),
        migrations.AlterField(
            model_name="judge",
            name="calibration",
            field=models.JSONField(default=dict, help_text="The weights that a calibrated judge gives its members."),
        ),
        migrations.AlterField(
            model_name="judge",
            name="guidance",
            field=models.JSONField(default=dict, help_text="Few-shot examples and reviewer notes, by criterion."),
        ),
        migrations.AlterField(
            model_name="judge",
            name="parent",
            field=models.ForeignKey(
                help_text="The judge that this one was derived from.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="judging.judge",
            ),
        ),
        migrations.AlterField(
            model_name="judge",
            name="revision",
            field=models.TextField(blank=True, help_text="The model's revision when the judge was created."),
        ),
        migrations.AlterField(
            model_name="judge",
            name="taxonomy",
            field=models.ForeignKey(
                help_text="Applied by its only member.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="judges",
                to="judging.taxonomy",
            ),
        ),
        migrations.AlterField(
            model_name="judge",
            name="tuned_on",
            field=models.JSONField(default=list, help_text="The response ID and item version ID of each tuning label."),
        ),
        migrations.AlterField(
            model_name="response",
            name="sampling_key",
            field=models.FloatField(
                default=judging.models.responses.generate_sampling_key,
                help_text="Random sort key for audits of whole rubrics.",
            ),
        ),
        migrations.AlterField(
            model_name="rubricpreview",
            name="rubric",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="previews", to="rubrics.rubric"
            ),
        ),
        migrations.AlterField(
            model_name="taxonomy",
            name="note",
            field=models.TextField(help_text="The change that created this version."),
        ),
        migrations.AlterField(
            model_name="verdict",
            name="cache_key",
            field=models.CharField(blank=True, help_text="The key of its verdict cache entry.", max_length=32),
        ),
        migrations.AlterField(
            model_name="verdictvisibilityblock",
            name="unblocked_users",
            field=models.ManyToManyField(related_name="removed_visibility_blocks", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddConstraint(
            model_name="effectiveverdict",
            constraint=models.UniqueConstraint(fields=("response", "item_version"), name="unique_effective_verdict"),
        ),
        migrations.AddConstraint(
            model_name="judge",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="unique_judge_name"),
        ),
        migrations.AddConstraint(
            model_name="response",
            constraint=models.UniqueConstraint(fields=("query", "key"), name="unique_response_key"),
        ),
        migrations.AddConstraint(
            model_name="taxonomy",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="unique_taxonomy_number"),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.UniqueConstraint(fields=("response", "item_version", "judge"), name="unique_verdict"),
        ),
    ]
