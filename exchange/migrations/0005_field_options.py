import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("exchange", "0004_stored_values"),
        ("workspace", "0004_field_options"),
    ]

    operations = [
        migrations.AlterField(
            model_name="savedcolumnmapping",
            name="headings_digest",
            field=models.CharField(max_length=16),
        ),
        migrations.AlterField(
            model_name="savedcolumnmapping",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="saved_column_mappings",
                to="workspace.project",
            ),
        ),
    ]
