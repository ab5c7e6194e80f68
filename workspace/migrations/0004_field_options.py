import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workspace", "0003_stored_values"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="aggregatecacheentry",
            name="one_figure",
        ),
        migrations.RemoveConstraint(
            model_name="connection",
            name="one_connection_name",
        ),
        migrations.RemoveConstraint(
            model_name="membership",
            name="one_membership",
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="project",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="audit_entries",
                to="workspace.project",
            ),
        ),
        migrations.AlterField(
            model_name="concurrencyallocation",
            name="connection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="allocations", to="workspace.connection"
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="api_key",
            field=models.CharField(
                blank=True,
                max_length=2000,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A[!-~]*\\Z", "A key has no spaces, and only ASCII characters."
                    )
                ],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="cached_input_token_price",
            field=models.FloatField(
                blank=True,
                help_text="Per million tokens.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="calls_per_minute",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(1000000000),
                ],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="capabilities",
            field=models.JSONField(default=dict, help_text="The result of the last successful check."),
        ),
        migrations.AlterField(
            model_name="connection",
            name="concurrency",
            field=models.PositiveSmallIntegerField(
                default=8,
                validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(512)],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="input_token_price",
            field=models.FloatField(
                blank=True,
                help_text="Per million tokens.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="name",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="connection",
            name="next_request_at",
            field=models.FloatField(
                default=0,
                help_text="The Unix time from which the rate limit allows a job that takes over slots to start.",
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="output_token_price",
            field=models.FloatField(
                blank=True,
                help_text="Per million tokens.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="spending_cap",
            field=models.FloatField(
                blank=True, help_text="Per job.", null=True, validators=[django.core.validators.MinValueValidator(0)]
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="tokens_per_minute",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(100),
                    django.core.validators.MaxValueValidator(2000000000),
                ],
            ),
        ),
        migrations.AlterField(
            model_name="connection",
            name="version",
            field=models.CharField(blank=True, help_text="The revision of the model's weights.", max_length=100),
        ),
        migrations.AlterField(
            model_name="job",
            name="message",
            field=models.TextField(blank=True, help_text="Its current activity, its result, or its error message."),
        ),
        migrations.AlterField(
            model_name="job",
            name="required_role",
            field=models.PositiveSmallIntegerField(
                choices=[(1, "Viewer"), (2, "Annotator"), (3, "Expert"), (4, "Admin")],
                help_text="The minimum role to cancel or retry it.",
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="state",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("paused", "Paused"),
                ],
                default="queued",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="project",
            name="archived",
            field=models.BooleanField(default=False, help_text="Whether the project is read-only."),
        ),
        migrations.AlterField(
            model_name="project",
            name="default_connection_ids",
            field=models.JSONField(default=dict, help_text="The connection last chosen for each purpose."),
        ),
        migrations.AlterField(
            model_name="project",
            name="is_large",
            field=models.BooleanField(
                default=False, help_text="Whether its aggregates are computed in the background."
            ),
        ),
        migrations.AlterField(
            model_name="project",
            name="local_only",
            field=models.BooleanField(default=False, help_text="Whether external model servers are forbidden."),
        ),
        migrations.AlterField(
            model_name="user",
            name="oidc_identity",
            field=models.CharField(
                help_text="A digest of the user's OIDC issuer and subject.", max_length=64, null=True, unique=True
            ),
        ),
        migrations.AddConstraint(
            model_name="aggregatecacheentry",
            constraint=models.UniqueConstraint(
                fields=("project", "name", "argument"), name="unique_aggregate_cache_entry"
            ),
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="unique_connection_name"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="unique_membership"),
        ),
    ]
