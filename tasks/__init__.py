"""One module a stage: read artifacts, call `model` or `media`, write an artifact."""

import os

# Prefect reports its use as it is imported, also in a Dask worker or a user's own script.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
