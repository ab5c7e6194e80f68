"""Writing a backup."""

import io

from exchange.selectors.archives import write_backup


def test_a_backup_returns_the_names_of_missing_files(project):
    project.uploads.create(name="cases.csv", stored_name="uploads/gone")
    assert write_backup(io.BytesIO()) == ["uploads/gone"]
