from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("exchange", "0002_initial"),
        ("training", "0003_standard_names"),
    ]

    operations = [
        migrations.RenameModel(
            old_name="SavedColumns",
            new_name="SavedColumnMapping",
        ),
        migrations.RenameField(
            model_name="upload",
            old_name="stored",
            new_name="stored_name",
        ),
        migrations.RenameField(
            model_name="savedcolumnmapping",
            old_name="headings",
            new_name="headings_digest",
        ),
    ]
