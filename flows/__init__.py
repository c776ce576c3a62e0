"""Chains of tasks, and what they show in the Prefect UI."""

import ultracker.tasks  # noqa: F401  (turns Prefect's analytics off before it is imported)
