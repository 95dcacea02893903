"""The folder in which csed keeps what it can make again."""

import os
from pathlib import Path

lazy import platformdirs


def cache_folder() -> Path:
    """``CSED_CACHE``, or else the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("CSED_CACHE"):
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("csed")
