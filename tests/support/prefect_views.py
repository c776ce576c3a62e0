"""What Prefect's UI would show of a run, read through a client of the real server."""

from pipeline_fixtures import wait_until
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter, LogFilter
from prefect.client.schemas.sorting import ArtifactSort

from ultracker.storage.layout import Store
from ultracker.storage.runs import all_runs


def newest_run(store):
    return max(all_runs(Store.open(store)), key=lambda run: run.path.stat().st_mtime_ns).id


def subflows_of(api, run):
    return api.read_flow_runs(flow_run_filter=FlowRunFilter(parent_flow_run_id={"any_": [run]}))


def rounds_of(api, run):
    return {found.name: found for found in subflows_of(api, run)}


def cards_of(api, run):
    """In the order of the Artifacts tab."""
    wanted = ArtifactFilter(flow_run_id={"any_": [run]})
    return api.read_artifacts(artifact_filter=wanted, sort=ArtifactSort.ID_DESC)


def pages_of(api, run):
    return {card.key: card.data for card in cards_of(api, run)}


def log_of(api, run):
    return "\n".join(log.message for log in api.read_logs(LogFilter(flow_run_id={"any_": [run]})))


def tasks_of(api, run, *awaited):
    """By name, once the `awaited` ones have ended. Their states reach the server in their time."""

    def ended():
        tasks = {task.name: task for task in _tasks(api, run) if task.state.is_final()}
        return tasks if tasks.keys() >= set(awaited) else None

    return wait_until(ended, f"the tasks {awaited}")


def unfinished_below(api, run):
    subflows = subflows_of(api, run)
    own = [each.name for each in (*subflows, *_tasks(api, run)) if not each.state.is_final()]
    return own + [name for each in subflows for name in unfinished_below(api, each.id)]


def _tasks(api, run):
    tasks = api.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run]}))
    return [task for task in tasks if task.state]
