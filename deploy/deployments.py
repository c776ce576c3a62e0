"""The deployments that `ultracker serve` runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from ultracker.deploy.films import Film
from ultracker.flows.ablate import ablate
from ultracker.flows.evaluate import evaluate
from ultracker.flows.round import one_round
from ultracker.flows.train import train


def deployments(store: Path, movies: Path, films: Mapping[str, Film]) -> list[RunnerDeployment]:
    def deploy(
        flow: Flow[..., Any], name: str, about: str, /, **parameters: Any
    ) -> RunnerDeployment:
        deployment = flow.to_deployment(
            name,
            description=about,
            parameters={"store": str(store), **parameters},
            entrypoint_type=EntrypointType.MODULE_PATH,  # works from any folder, and installed
        )
        return cast(RunnerDeployment, deployment)

    return [
        *(
            deploy(
                train, name, film.title or name, **{"film": str(movies / name)} | film.parameters()
            )
            for name, film in films.items()
        ),
        deploy(train, "movie", "Any movie, with the default recipe: pass -p movie=PATH."),
        deploy(train, "traca", "Any movie, with TRACA: pass -p movie=PATH.", recipe="traca"),
        deploy(one_round, "round", "One round, from stored artifacts. A full run then finds it."),
        deploy(evaluate, "dataset", "Scores weights: pass -p dataset=PATH -p weights=FILE."),
        deploy(ablate, "tables", "The paper's tables: pass -p movie=PATH -p eval=DATASET."),
    ]
