"""The Prefect server, its deployments, and files for running them as services."""
