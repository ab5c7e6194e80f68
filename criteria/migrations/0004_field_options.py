from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("criteria", "0003_standard_names"),
        ("exchange", "0003_standard_names"),
        ("workspace", "0004_field_options"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="node",
            name="one_criterion_id",
        ),
        migrations.RemoveConstraint(
            model_name="release",
            name="one_release_number",
        ),
        migrations.RemoveConstraint(
            model_name="reservedid",
            name="one_reserved_id",
        ),
        migrations.AlterField(
            model_name="node",
            name="model_generated",
            field=models.BooleanField(default=False, help_text="From a template, and not edited since."),
        ),
        migrations.AlterField(
            model_name="node",
            name="successors",
            field=models.ManyToManyField(
                help_text="What it was merged or split into.", related_name="predecessors", to="criteria.node"
            ),
        ),
        migrations.AddConstraint(
            model_name="node",
            constraint=models.UniqueConstraint(
                condition=models.Q(("code", ""), _negated=True),
                fields=("project", "code"),
                name="unique_criterion_code",
            ),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="unique_release_number"),
        ),
        migrations.AddConstraint(
            model_name="reservedid",
            constraint=models.UniqueConstraint(fields=("project", "code"), name="unique_reserved_code"),
        ),
    ]
