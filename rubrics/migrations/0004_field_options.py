import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("criteria", "0004_field_options"),
        ("rubrics", "0003_standard_names"),
        ("workspace", "0004_field_options"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="instruction",
            name="one_instruction_number",
        ),
        migrations.RemoveConstraint(
            model_name="itemversion",
            name="one_wording",
        ),
        migrations.RemoveConstraint(
            model_name="query",
            name="one_query_id",
        ),
        migrations.RemoveConstraint(
            model_name="rubric",
            name="one_rubric_number",
        ),
        migrations.RemoveConstraint(
            model_name="spotcheck",
            name="one_open_spot_check",
        ),
        migrations.AlterField(
            model_name="generation",
            name="kind",
            field=models.CharField(
                choices=[
                    ("write", "Generating rubrics"),
                    ("link", "Linking items to criteria"),
                    ("refresh", "Rewriting items for changed criteria"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="generation",
            name="reviewer_feedback",
            field=models.JSONField(
                default=dict, help_text="Notes on resolved defects, by criterion, as they were at its start."
            ),
        ),
        migrations.AlterField(
            model_name="generationtask",
            name="generation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="rubrics.generation"
            ),
        ),
        migrations.AlterField(
            model_name="generationtask",
            name="query",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="generation_tasks", to="rubrics.query"
            ),
        ),
        migrations.AlterField(
            model_name="generationtask",
            name="result",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="generation_task",
                to="rubrics.rubric",
            ),
        ),
        migrations.AlterField(
            model_name="hold",
            name="resolved_by",
            field=models.ForeignKey(
                help_text="The version that resolves a whole-rubric hold.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="rubrics.rubric",
            ),
        ),
        migrations.AlterField(
            model_name="itemversion",
            name="query",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="item_versions",
                to="rubrics.query",
            ),
        ),
        migrations.AlterField(
            model_name="rubric",
            name="origin",
            field=models.CharField(
                choices=[
                    ("imported", "Imported"),
                    ("generated", "Model-generated"),
                    ("linked", "Linked to criteria by a model"),
                    ("refreshed", "Updated to the release by a model"),
                    ("edited", "Edited"),
                    ("checklist", "Checklist"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="rubric",
            name="spot_check",
            field=models.ForeignKey(
                help_text="Set if it was approved unread.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="approved_rubrics",
                to="rubrics.spotcheck",
            ),
        ),
        migrations.AlterField(
            model_name="spotcheckentry",
            name="rubric",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="spot_check_entries", to="rubrics.rubric"
            ),
        ),
        migrations.AlterField(
            model_name="spotcheckentry",
            name="spot_check",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="entries", to="rubrics.spotcheck"
            ),
        ),
        migrations.AddConstraint(
            model_name="instruction",
            constraint=models.UniqueConstraint(fields=("project", "role", "number"), name="unique_instruction_number"),
        ),
        migrations.AddConstraint(
            model_name="itemversion",
            constraint=models.UniqueConstraint(fields=("query", "digest"), name="unique_item_version_digest"),
        ),
        migrations.AddConstraint(
            model_name="query",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="unique_query_key"),
        ),
        migrations.AddConstraint(
            model_name="rubric",
            constraint=models.UniqueConstraint(fields=("query", "number"), name="unique_rubric_number"),
        ),
        migrations.AddConstraint(
            model_name="spotcheck",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open")), fields=("project",), name="unique_open_spot_check"
            ),
        ),
    ]
