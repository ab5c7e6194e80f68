"""Detection of changes to a model that is stored in a local directory."""

from pathlib import Path

from apter.text import compute_digest


def compute_directory_revision(model_name: str) -> str:
    """Hash the names, sizes and modification times of the files in the directory `model_name`.

    Returns "" if `model_name` is not a directory, or the directory is empty.
    """
    directory = Path(model_name).expanduser()
    paths = sorted(directory.iterdir()) if directory.is_dir() else []
    if not paths:
        return ""
    return compute_digest([(path.name, path.stat().st_size, path.stat().st_mtime) for path in paths])
