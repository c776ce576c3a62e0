"""The `ul-evaluate` flow: weights and a labelled data set in, scores out."""

from pathlib import Path
from typing import Annotated, Any

from prefect import flow

from ultracker.evaluation import datasets
from ultracker.evaluation.report import PROTOCOLS
from ultracker.flows import publish
from ultracker.flows.parameters import choices, naming_parameters
from ultracker.flows.paths import whole_path
from ultracker.flows.plan import Plan
from ultracker.flows.runs import recorded
from ultracker.flows.summary import scores_of
from ultracker.model.headers import read_description
from ultracker.model.methods.method import Method
from ultracker.storage.artifacts import Artifact
from ultracker.storage.layout import Store
from ultracker.storage.sources import Source, identify
from ultracker.tasks.evaluate import evaluate_weights
from ultracker.tasks.run import Run, say
from ultracker.tasks.stage import load_code


@flow(name="ul-evaluate", persist_result=False)
@naming_parameters
def evaluate(
    dataset: str,
    weights: str | None = None,
    protocol: Annotated[str, choices(PROTOCOLS)] = "otb",
    rerun: bool = False,
    store: str | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Score a tracker on a labelled data set.

    Args:
        dataset: OTB, VOT, GOT-10k or LaSOT as downloaded, or a folder of NAME.mp4 and NAME.txt.
        weights: A weights file. By default, the bundled one.
        protocol: otb is one pass, vot restarts after failures, and long also scores absences.
        rerun: Compute the scores even if they are stored.
        store: The store's folder.
        device: cpu, cuda or cuda:N. By default, CUDA when present.
    """
    from ultracker.model.bundled import BUNDLED

    file, folder = whole_path(weights) if weights else BUNDLED, whole_path(dataset)
    method = read_description(file)[0]
    load_code(method)
    title = f"{file.name} on {folder.name}, {protocol}" + ", rerun" * rerun
    with recorded(Store.open(store), title) as live:
        plan = Plan(Run(live.record, device, rerun="evaluate" if rerun else None), ["evaluate"])
        labelled, tracker = identify_dataset(plan.run.store, folder), identify(plan.run.store, file)
        report = plan_evaluation(plan, method, tracker, labelled, protocol)
        live.progress.expect(plan.seconds_left({}))
        plan.carry_out()
        say(f"{report.facts['headline']}. The result files are in {report.folder}")
        return scores_of(report) | {"stages": live.record.stages()}


def identify_dataset(store: Store, path: Path) -> Source:
    return identify(store, path, datasets.files(datasets.load(path)))


def plan_evaluation(
    plan: Plan, method: Method, weights: Artifact | Source, dataset: Source, protocol: str = "otb"
) -> Artifact:
    report = plan.add(
        evaluate_weights, method=method, weights=weights, dataset=dataset, protocol=protocol
    )
    plan.then(publish.evaluation, report, dataset)
    return report
