"""The directory that holds an install's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def get_data_directory() -> Path:
    """Return APTER_DATA_DIR or the user's default data directory, and create it if it does not exist."""
    directory = Path(os.environ.get("APTER_DATA_DIR") or user_data_path("apter")).expanduser().resolve()
    directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    return directory


def load_secret_key() -> str:
    """Return the install's secret key, which is generated on first use and readable by its owner only."""
    key_path = get_data_directory() / "secret_key"
    if not key_path.exists():
        # The link appears only once the file is complete, so processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=key_path.parent) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            key_path.hardlink_to(temporary_file.name)
    return key_path.read_text()
