from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("criteria", "0002_initial"),
        ("workspace", "0002_standard_names"),
    ]

    operations = [
        migrations.RenameField(
            model_name="node",
            old_name="model_written",
            new_name="model_generated",
        ),
        migrations.RenameField(
            model_name="node",
            old_name="heirs",
            new_name="successors",
        ),
        migrations.RenameField(
            model_name="change",
            old_name="at",
            new_name="created_at",
        ),
    ]
