import atexit
import os
import shutil
import tempfile
from pathlib import Path

os.environ["APTER_DATA_DIR"] = tempfile.mkdtemp(prefix="apter-test-")
atexit.register(shutil.rmtree, os.environ["APTER_DATA_DIR"], ignore_errors=True)

from apter_site.settings import *  # noqa: F403
from apter_site.settings import DATA_DIR, DATABASES, EMBEDDED_DATABASE

if EMBEDDED_DATABASE:
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
REDIS_URL = ""
MODEL_DIRECTORIES = [Path(tempfile.gettempdir())]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
