"""`apter secrets`: generates the secrets of a team's stack, as files that its services read."""

import secrets
from argparse import Namespace


def write_secrets(options: Namespace) -> None:
    """Write the files unless they exist. The services run as several users, so the directory must be kept private."""
    options.directory.mkdir(parents=True, exist_ok=True)
    if (options.directory / "secret_key").exists():
        return
    database_password = secrets.token_hex(24)
    redis_password = secrets.token_hex(24)
    contents_by_name = {
        "postgres_password": database_password,
        "database_url": f"postgres://apter:{database_password}@{options.database}/apter",
        "redis.conf": f'requirepass {redis_password}\nsave ""\n',
        "redis_password": redis_password,
        "redis_url": f"redis://:{redis_password}@{options.redis}/0",
        "secret_key": secrets.token_urlsafe(50),
    }
    for name, content in contents_by_name.items():
        (options.directory / name).write_text(content)
