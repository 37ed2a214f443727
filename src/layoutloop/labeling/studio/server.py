"""Installs Label Studio in an environment of its own, and starts it. Beside ours it would pull Prefect and TRL back."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

from filelock import FileLock
from platformdirs import user_cache_path

from layoutloop.errors import UserError
from layoutloop.installing import run_uv

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_SETTINGS = {
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "ALLOWED_HOSTS": "127.0.0.1,localhost",
    "CORS_ALLOW_ALL_ORIGINS": "false",
    "ENABLE_LOCAL_FILES_STORAGE": "false",
    "TASK_LOCK_TTL": "1800",  # seconds. By default, whoever closes a tab keeps its task from the others for a day
    "DEBUG": "false",
    "LOG_LEVEL": "ERROR",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


def installed_python() -> Path:
    """One installation in the user's cache serves every workspace."""
    folder = user_cache_path("layoutloop", ensure_exists=True) / "label-studio"
    python, marker, wanted = folder / "bin/python", folder / "installed.txt", _REQUIREMENTS.read_bytes()
    with FileLock(folder.with_suffix(".lock")):
        if not (python.exists() and marker.exists() and marker.read_bytes() == wanted):
            print(f"installing Label Studio in {folder}: about 800 MB", file=sys.stderr)
            for command in (
                ["venv", "--clear", "--python", sys.executable, str(folder)],
                ["pip", "install", "--python", str(python), "--requirement", str(_REQUIREMENTS)],
            ):
                if run_uv(command):
                    raise UserError("could not install Label Studio, for the reason above; mend that and try again")
            marker.write_bytes(wanted)
    return python


def serve(database: Path, secrets: Path, port: int) -> NoReturn:
    """Becomes the server, so that a signal to this process ends it."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(f"cannot use port {port}: {error.strerror}; choose another with --port") from error
    python = installed_python()
    os.umask(0o077)
    for folder in (database, secrets.parent):
        folder.mkdir(parents=True, exist_ok=True)
    settings = {f"LABEL_STUDIO_{name}": value for name, value in {**_SETTINGS, "BASE_DATA_DIR": str(database)}.items()}
    # Label Studio also reads bare names such as HOST and DJANGO_DB, which a shell may have set for something else.
    inherited = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR", "TZ") if name in os.environ}
    command = [str(python), "-I", "-Wignore", str(Path(__file__).with_name("launcher.py")), str(port), str(secrets)]
    os.execve(python, command, inherited | settings)
