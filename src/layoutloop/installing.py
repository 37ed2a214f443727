"""Runs uv with pip's settings, which it does not read: `python -P installing.py pip install ...`.

`make setup` runs this file before anything is installed, so it imports only the standard library.
"""

import os
import subprocess
import sys
from ast import literal_eval
from collections.abc import Sequence

# By pip's name. They go through the environment, since an address may hold a password and arguments are public.
_VARIABLES = {
    "index-url": ["UV_INDEX_URL"],
    "extra-index-url": ["UV_EXTRA_INDEX_URL"],
    "find-links": ["UV_FIND_LINKS"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
}


def _pip_settings() -> dict[str, str]:
    """Those that `pip install` would use."""
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    listed = dict(line.split("=", 1) for line in listing.splitlines())
    return {
        key.removeprefix(section): literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in listed.items()
        if key.startswith(section) and literal_eval(value)
    }


def run_uv(arguments: Sequence[str]) -> int:
    """Returns its exit status. uv's own variables win over pip's settings."""
    pip = _pip_settings()
    if "find-links" in pip:
        pip["find-links"] = ",".join(pip["find-links"].split())
    variables = {name: pip[key].replace("\n", " ").strip() for key in pip for name in _VARIABLES.get(key, ())}
    if "extra-index-url" in pip:  # pip looks in all, and uv only in the first that knows the name
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    without_index = ["--no-index"] if pip.get("no-index", "").lower() in ("1", "true", "yes", "on") else []
    command = [sys.executable, "-m", "uv", "--quiet", *arguments, *without_index]
    return subprocess.run(command, env=variables | dict(os.environ), check=False).returncode


if __name__ == "__main__":
    sys.exit(run_uv(sys.argv[1:]))
