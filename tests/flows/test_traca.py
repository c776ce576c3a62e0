"""The `traca` recipe through the pipeline, on a backbone with random weights."""

from pathlib import Path

import numpy as np
import pytest
from pipeline_fixtures import TINY, computed
from prefect.client.schemas.sorting import ArtifactSort

from ultracker.flows.request import Request
from ultracker.model.errors import InputError
from ultracker.model.methods.traca.method import Traca
from ultracker.tasks.backbone import find_backbone


@pytest.fixture
def small(backbone_folder):
    return {"backbone": str(backbone_folder), "tracker.view.pixels": 64, "adaptation.steps": 1}


def test_traca_shares_the_first_stages_and_redoes_only_what_changed(
    run_flow, trained_store, tiny_clips, small, api
):
    def run(changes=None, **options):
        return run_flow(trained_store, small | (changes or {}), recipe="traca", **options)

    assert computed(run(until="base")) == ["features", "base"]
    first = run(eval=str(tiny_clips))
    assert computed(first) == [*Traca.stages[2:], "export", "evaluate"]
    assert first["evaluation"]["auc"] > 30
    pages = api.read_artifacts(sort=ArtifactSort.CREATED_DESC, limit=20)
    assert next(p.data for p in pages if p.key == "clusters").count("data:image/jpeg") == 2

    again = run(rerun="base")  # the same bytes again, so nothing after it runs
    assert computed(again) == ["base"] and again["weights"] == first["weights"]
    assert computed(run({"network.experts": 3})) == [*Traca.stages[2:], "export"]
    assert computed(run({"fusion": 10})) == ["export"]


def test_ablate_runs_a_study_and_compares_contexts(
    served, trained_store, tiny_film, tiny_clips, small
):
    from ultracker.flows.ablate import ablate

    summary = ablate(
        str(tiny_film),
        str(tiny_clips),
        recipe="traca",
        effort="smoke",
        seeds=1,
        variants=["clean"],
        benchmarks=[str(tiny_clips)],
        set=TINY | small,
        store=str(trained_store),
    )
    contexts = summary["contexts"]
    assert summary["rows"][0]["auc"] > 30 and "Correlation of contexts" in summary["table"]
    assert contexts["names"] == ["film.mp4", tiny_clips.name, tiny_clips.name]
    assert sum(contexts["histograms"][1]) == 10
    assert np.shape(contexts["correlations"]) == (3, 3)


def test_every_study_is_a_valid_run(tiny_film, small):
    from ultracker.flows.variants import plan_rows

    rows = plan_rows(Request([str(tiny_film)], "traca", set=small), None)
    assert len({row.request.settings for row in rows}) == len(Traca.variants)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"until": "mine"}, "stages are decode, shots, proposals, features"),
        ({"set": {"mining.keep": 3}}, "no setting 'mining.keep'"),
        ({"set": {"backbone": "./nowhere"}}, "not a folder with model.safetensors"),
        ({"init": "weights.safetensors"}, "does not apply to traca"),
    ],
)
def test_what_traca_cannot_use_is_refused_before_any_work(tiny_film, options, message):
    with pytest.raises(InputError, match=message):
        Request([str(tiny_film)], "traca", **options).check()


def test_a_fetched_backbone_is_used_without_asking_the_hub_again(monkeypatch):
    hub, calls = pytest.importorskip("huggingface_hub"), []

    def download(name, file, *, local_files_only=False):
        calls.append("cache" if local_files_only else "hub")
        if "hub" not in calls:
            raise hub.errors.LocalEntryNotFoundError("not fetched yet")
        return f"{name}/{file}"

    monkeypatch.setattr(hub, "hf_hub_download", download)
    assert find_backbone("a/b") == find_backbone("a/b") == Path("a/b/model.safetensors")
    assert calls == ["cache", "hub", "cache"]
