"""Django's settings, read from the environment variables that docs/settings.md lists."""

from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.conf import global_settings

from apter.errors import ApterError
from apter_site.data_directory import get_data_directory, load_secret_key

# Each variable can also be read from a file, which NAME_FILE then names.
env = environ.FileAwareEnv()

DATA_DIR = get_data_directory()
SECRET_KEY = env.str("APTER_SECRET_KEY", "") or load_secret_key()
DEBUG = env.bool("APTER_DEBUG", False)
SITE_URL = (env.str("APTER_SITE_URL", "") or "http://127.0.0.1:8000").rstrip("/")
REDIS_URL = env.str("REDIS_URL", "")
JOB_LEASE_SECONDS = env.int("APTER_JOB_LEASE_SECONDS", 30)
JOB_SLOTS = {"default": 2, "models": 4, "gpu": 1}
MAX_UPLOAD_BYTES = 1024**3
REQUESTS_PER_MINUTE = env.int("APTER_REQUESTS_PER_MINUTE", 6_000)
INTERNAL_URL = (env.str("APTER_INTERNAL_URL", "") or SITE_URL).rstrip("/")
IS_HTTPS = SITE_URL.startswith("https:")
PROXIES = env.int("APTER_PROXIES", 1 if IS_HTTPS else 0)

INTERNAL_MODEL_HOSTS = env.str("APTER_INTERNAL_MODEL_HOSTS", "127.0.0.1 localhost [::1]").replace(",", " ").split()
EXTERNAL_MODEL_HOSTS = env.str("APTER_EXTERNAL_MODEL_HOSTS", "").replace(",", " ").split()
_model_search_path = env.str("APTER_MODEL_FOLDERS", str(DATA_DIR / "models"))
MODEL_DIRECTORIES = [Path(directory) for directory in _model_search_path.split(":") if directory]
USE_HUB = env.bool("APTER_HUB", True)

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL") | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
    if "ENGINE" not in DATABASES["default"]:
        raise ApterError("DATABASE_URL is not a database URL, such as postgres://USER:PASSWORD@HOST/NAME.")
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "apter.sqlite3"}}
EMBEDDED_DATABASE = DATABASES["default"]["ENGINE"].endswith("sqlite3")
if EMBEDDED_DATABASE:
    DATABASES["default"] |= {
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "workspace",
    "criteria",
    "rubrics",
    "judging",
    "annotation",
    "training",
    "exchange",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "whitenoise.runserver_nostatic",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "workspace.web.middleware.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "workspace.web.middleware.limit_request_rate",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "workspace.web.middleware.RequestSizeLimitMiddleware",
    "workspace.web.middleware.DatabaseErrorMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "apter_site.urls"
WSGI_APPLICATION = "apter_site.wsgi.application"

# A wheel has templates/ and static/ inside this package, and a checkout has them beside it.
_package_directory = Path(__file__).parent
_assets_directory = _package_directory if (_package_directory / "templates").is_dir() else _package_directory.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets_directory / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "workspace.web.access.get_project_context",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "workspace.templatetags.display",
            ],
        },
    }
]
FORM_RENDERER = "workspace.web.forms.FormRenderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets_directory / "static"]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = DATA_DIR / "files"
_storage_url = urlsplit(env.str("APTER_STORAGE_URL", ""))
if _storage_url.netloc:
    _s3_options = {
        "bucket_name": _storage_url.netloc,
        "location": _storage_url.path.strip("/"),
        "max_memory_size": 10 * 1024**2,
    }
    STORAGES = global_settings.STORAGES | {
        "default": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": _s3_options}
    }
FILE_UPLOAD_PERMISSIONS = 0o600
DATA_UPLOAD_MAX_MEMORY_SIZE = 100 * 1024**2
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5_000

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "workspace.rest.authentication.ProjectTokenAuthentication",
        "workspace.rest.authentication.BrowserSessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["workspace.rest.content.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["workspace.rest.content.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "workspace.rest.content.SingleFormatNegotiation",
    "DEFAULT_PAGINATION_CLASS": "workspace.rest.pagination.IdPagination",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "workspace.rest.schema.ApiSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "workspace.rest.errors.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "APTER",
    "VERSION": version("apter-workbench"),
    "DESCRIPTION": (
        "Send `Authorization: Bearer TOKEN`, with a token from a project's API page. "
        "Lists come in pages: pass a page's `next` as `after`. Long work answers with a job, which you poll."
    ),
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": r"/api(/projects/\{slug})?",
    "COMPONENT_SPLIT_REQUEST": True,
    # Enums stay inline. The default hook names each one after its field, and many fields share a name.
    "POSTPROCESSING_HOOKS": [],
    "GET_LIB_DOC_EXCLUDES": "workspace.rest.schema.get_undocumented_base_classes",
    "SORT_OPERATIONS": False,
}

AUTH_USER_MODEL = "workspace.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 24 * 3600
OIDC = {
    "issuer": env.str("APTER_OIDC_ISSUER", ""),
    "client_id": env.str("APTER_OIDC_CLIENT_ID", ""),
    "client_secret": env.str("APTER_OIDC_CLIENT_SECRET", ""),
}
SENDS_EMAIL = bool(env.str("APTER_EMAIL_URL", ""))
if SENDS_EMAIL:
    vars().update(env.email_url("APTER_EMAIL_URL"), EMAIL_TIMEOUT=20)
DEFAULT_FROM_EMAIL = env.str("APTER_EMAIL_FROM", "") or f"apter@{urlsplit(SITE_URL).hostname}"
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(SITE_URL).hostname, urlsplit(INTERNAL_URL).hostname]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_NAME = "apter_session"
CSRF_COOKIE_NAME = "apter_csrf"
SESSION_COOKIE_SECURE = IS_HTTPS
CSRF_COOKIE_SECURE = IS_HTTPS
SECURE_SSL_REDIRECT = IS_HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = IS_HTTPS
SECURE_HSTS_PRELOAD = IS_HTTPS
SECURE_HSTS_SECONDS = 180 * 24 * 3600 if IS_HTTPS else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if PROXIES else None
SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/runs/"]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {name: ["'self'"] for name in ("default-src", "base-uri", "form-action")}
    | {"frame-ancestors": ["'none'"], "object-src": ["'none'"], "img-src": ["'self'", "data:"]}
}

USE_I18N = False
TIME_ZONE = "UTC"
_use_json_logs = env.bool("APTER_JSON_LOGS", False)
_log_format = "%(asctime)s %(levelname)s %(name)s: %(message)s"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {"format": _log_format} | ({"class": "pythonjsonlogger.json.JsonFormatter"} if _use_json_logs else {})
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apter.events": {"level": "INFO" if _use_json_logs else "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
