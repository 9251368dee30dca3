"""Settings come from the environment. docs/settings.md lists them."""

import socket
from importlib.metadata import distribution
from pathlib import Path

import django_stubs_ext
from environ import Env
from platformdirs import user_data_path

from leaderboard.common import environment as env
from leaderboard.common.environment import is_loopback
from leaderboard.common.provider_settings import read_passwords, read_provider

django_stubs_ext.monkeypatch()

PACKAGE_DIR = Path(__file__).resolve().parent
DATA_DIR = env.prepare(Path(env.text("RANKBOARD_DATA_DIR") or user_data_path("rankboard")))

DEBUG = env.switch("RANKBOARD_DEBUG", False)
SECRET_KEY = env.text("RANKBOARD_SECRET_KEY") or env.generated_secret(DATA_DIR)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.items("RANKBOARD_ALLOWED_HOSTS")]
if _bound_host := env.text("RANKBOARD_BOUND_HOST"):  # Set by `rankboard serve` from its --host.
    ALLOWED_HOSTS += [f"[{_bound_host}]" if ":" in _bound_host else _bound_host, socket.gethostname()]

_is_web_server = env.switch("RANKBOARD_WEB_SERVER", False)  # Set by wsgi.py.
REQUESTS_AT_ONCE = 12  # In each web process, not counting those that wait for their client.
CLIENT_TIMEOUT_SECONDS = env.number("RANKBOARD_CLIENT_TIMEOUT_SECONDS", 60)

PROXY_COUNT = ALLAUTH_TRUSTED_PROXY_COUNT = env.whole_number("RANKBOARD_PROXIES", 0)
if PROXY_COUNT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
if _uses_https := env.switch("RANKBOARD_HTTPS", False):
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and the preload list, would bind other sites of the domain and are slow to take back.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
_hosts = [_bound_host or "localhost", *env.items("RANKBOARD_ALLOWED_HOSTS")]
ONLY_ON_LOOPBACK = all(map(is_loopback, _hosts)) and not PROXY_COUNT and not _uses_https
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly styles its charts inline,
        "img-src": ["'self'", "data:", "blob:"],  # and saves them through such addresses.
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

INSTALLED_APPS = [
    "leaderboard.accounts",
    "leaderboard.jobs",
    "leaderboard.catalog",
    "leaderboard.runs",
    "leaderboard.boards",
    "leaderboard.campaigns",
    "leaderboard.assessing",
    "leaderboard.webhooks",
    "leaderboard.web",
    "django.contrib.admin.apps.SimpleAdminConfig",  # Only a process that serves pages loads the admin's.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",  # With or without a provider, so that every site has the same tables and backups.
    "django_htmx",
    "ninja",  # So that its documentation page is served from here, not from a CDN.
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "leaderboard.web.middleware.require_secret",
    "leaderboard.web.middleware.room_to_write",
    "leaderboard.web.middleware.upload_limit",
    "leaderboard.api.middleware.errors_as_json",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "leaderboard.web.middleware.RefusalMiddleware",
    "leaderboard.web.sign_in.NoPasswordsMiddleware",
]

ROOT_URLCONF = "leaderboard.urls"
WSGI_APPLICATION = "leaderboard.wsgi.application"
FORM_RENDERER = "leaderboard.web.forms.base.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the checkout's templates/ inside the package.
        "DIRS": [
            PACKAGE_DIR.parent / "templates"
            if (PACKAGE_DIR.parent / "manage.py").exists()
            else PACKAGE_DIR / "site_templates"
        ],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "leaderboard.web.context.site",
            ],
            "builtins": ["leaderboard.web.templatetags.links", "leaderboard.web.templatetags.tables"],
        },
    }
]

if _database_url := env.text("DATABASE_URL"):
    DATABASES = {"default": Env.db_url_config(_database_url)}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "rankboard.sqlite3"}}
DATABASES["default"] |= {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads and then writes fails at once when another process is writing.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
    # Only for the web server's many threads. A command needs a real close, which ends its locks, and the real error.
    if _is_web_server:
        from leaderboard.common.database_pool import pool_options

        DATABASES["default"]["CONN_MAX_AGE"] = 0
        DATABASES["default"]["OPTIONS"]["pool"] = pool_options(REQUESTS_AT_ONCE)
DATABASE_TIMEOUT_SECONDS = env.number("RANKBOARD_DATABASE_TIMEOUT_SECONDS", 30)  # For a request to PostgreSQL.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# In the database, so that sign-in limits hold across processes and do not depend on Redis.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "rankboard_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

STATIC_URL = "/static/"
STATICFILES_DIRS = [("plotly", str(distribution("plotly").locate_file("plotly/package_data")))]
WHITENOISE_USE_FINDERS = True  # Files are served from the installed packages, so there is nothing to collect.
MEDIA_ROOT = DATA_DIR / "files"
if _bucket := env.text("RANKBOARD_S3_BUCKET"):
    STORAGES = {
        "default": {
            "BACKEND": "leaderboard.common.s3.Storage",
            "OPTIONS": {
                "bucket_name": _bucket,
                "endpoint_url": env.text("RANKBOARD_S3_ENDPOINT") or None,
            },
        },
        "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    }
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
DATA_UPLOAD_MAX_NUMBER_FILES = 500
RESERVE_BYTES = int(env.number("RANKBOARD_RESERVE_MB", 64) * 2**20)
STORAGE_PER_USER_BYTES = int(env.number("RANKBOARD_STORAGE_PER_USER_GB", 100) * 2**30)
FAILED_UPLOAD_DAYS = env.number("RANKBOARD_FAILED_UPLOAD_DAYS", 30)

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["leaderboard.web.sign_in.NameBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "leaderboard.web.sign_in.AccountAdapter"
ACCOUNT_FORMS = {
    "login": "leaderboard.web.sign_in.SignIn",
    "signup": "leaderboard.web.sign_in.SignUp",
    "change_password": "leaderboard.web.sign_in.ChangePassword",
    "set_password": "leaderboard.web.sign_in.SetPassword",
    "reset_password": "leaderboard.web.sign_in.AskForReset",
    "reset_password_from_key": "leaderboard.web.sign_in.ResetPassword",
}
ACCOUNT_LOGIN_METHODS = {"username"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Rankboard] "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "30/m/ip", "login_failed": "10/m/ip,5/300s/key", "signup": "20/m/ip"}
OIDC = read_provider()
HAS_PASSWORDS = read_passwords(OIDC)
SOCIALACCOUNT_ADAPTER = "leaderboard.web.oidc.Adapter"
SOCIALACCOUNT_REQUESTS_TIMEOUT = 5
THROWAWAY_SECRET = env.text("RANKBOARD_THROWAWAY_SECRET")  # Set by `rankboard view`, whose site has no accounts.
# None leaves it to web/sign_in.py.
SIGNUP_OPEN = env.switch("RANKBOARD_SIGNUP", False) if env.text("RANKBOARD_SIGNUP") else None
UPLOADS_PER_HOUR = max(env.whole_number("RANKBOARD_UPLOADS_PER_HOUR", 1000), 1)

HAS_MAIL_SERVER = bool(env.text("EMAIL_URL"))
_mail = Env.email_url_config(env.text("EMAIL_URL") or "dummymail://")  # In the log, a reset link would be a password.
globals().update(_mail)
DELIVERING_EMAIL_BACKEND = _mail["EMAIL_BACKEND"]
if _is_web_server:
    EMAIL_BACKEND = "leaderboard.accounts.mail.BackgroundBackend"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text("RANKBOARD_FROM_EMAIL") or "rankboard@localhost"

USE_I18N = False
TIME_ZONE = "UTC"

REDIS_URL = env.text("REDIS_URL")
WORKER_PROCESSES = env.whole_number("RANKBOARD_WORKER_PROCESSES", 2)
JOB_LEASE_SECONDS = env.number("RANKBOARD_JOB_LEASE_SECONDS", 30)
JOB_TIME_LIMIT_SECONDS = env.whole_number("RANKBOARD_JOB_TIME_LIMIT_SECONDS", 3600)

JUDGE_URL = env.text("RANKBOARD_JUDGE_URL")
JUDGE_MODEL = env.text("RANKBOARD_JUDGE_MODEL")
JUDGE_KEY = env.text("RANKBOARD_JUDGE_KEY")
JUDGE_EXTRA = env.json_object("RANKBOARD_JUDGE_EXTRA")
JUDGE_MAX_CHARACTERS = max(env.whole_number("RANKBOARD_JUDGE_MAX_CHARACTERS", 20_000), 1)
JUDGE_CONCURRENCY = max(env.whole_number("RANKBOARD_JUDGE_CONCURRENCY", 4), 1)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"leaderboard": {"level": "INFO"}, "django": {"level": "ERROR"}},
}
