from statistics import mean, stdev

import pytest
from pipeline_fixtures import TINY
from prefect_views import newest_run, rounds_of

from ultracker.flows.ablate import ablate
from ultracker.flows.request import Request
from ultracker.flows.variants import plan_rows
from ultracker.model import Weights
from ultracker.model.errors import InputError
from ultracker.model.learning.checkpoint import Checkpoint
from ultracker.model.methods.paper.method import Paper
from ultracker.model.methods.table import DEFAULT_RECIPE


def test_each_variant_is_a_different_run_and_other_films_get_the_full_method(tiny_film, tiny_clips):
    rows = plan_rows(Request([str(tiny_film), str(tiny_clips)], "paper"), None)
    assert [row.variant for row in rows] == [*Paper.variants, "full"]
    assert len({row.request.settings for row in rows}) == len(Paper.variants)
    assert rows[-1].request.movie == [str(tiny_clips)]
    with pytest.raises(InputError, match=r"no variant 'gray'.*grey"):
        plan_rows(Request([str(tiny_film)]), ["gray"])


@pytest.fixture
def run_ablations(served, trained_store, tiny_film, tiny_clips):
    def run(changes, **parameters):
        inputs = str(tiny_film), str(tiny_clips), DEFAULT_RECIPE, "smoke"
        return ablate(*inputs, set=TINY | changes, store=str(trained_store), **parameters)

    return run


def test_the_table_holds_means_and_deviations_over_seeds(run_ablations, trained_store, api):
    shared = set(trained_store.glob("artifacts/[dsp][ehr]*/*"))
    result = run_ablations({"schedule.rounds": 1}, seeds=2, variants=["full", "random-weights"])
    assert set(trained_store.glob("artifacts/[dsp][ehr]*/*")) == shared  # decode to proposals
    for row in result["rows"]:
        scores = [run["auc"] for run in row["runs"]]
        assert [run["seed"] for run in row["runs"]] == [0, 1]
        assert f"| {mean(scores):.2f} ({stdev(scores):.2f}) |" in result["table"]
    names = {f"{row} on film.mp4, seed {n}" for row in ("full", "random-weights") for n in (0, 1)}
    assert rounds_of(api, newest_run(trained_store)).keys() == names
    random = Weights.load(result["rows"][1]["runs"][1]["weights"])
    drawn = Checkpoint.initial(random.architecture, 1).tensors
    assert all((random.tensors[name] == drawn[name]).all() for name in drawn)


def test_a_variant_that_fails_is_reported_and_the_others_go_on(run_ablations):
    changes = {"schedule.rounds": 1, "mining.min_score": 1}
    full, unfiltered = run_ablations(changes, seeds=1, variants=["full", "no-forward-backward"])[
        "rows"
    ]
    assert (full["auc"], full["seeds"]) == (None, 0)
    assert "kept none" in full["runs"][0]["error"]
    assert unfiltered["auc"] > 0


def test_without_incremental_learning_every_round_mines_with_the_initial_weights(
    run_flow, trained_store, monkeypatch
):
    from ultracker.model.learning import mining

    miners = []

    def watch(checkpoint, *args, real=mining.mine, **options):
        miners.append(checkpoint)
        return real(checkpoint, *args, **options)

    monkeypatch.setattr(mining, "mine", watch)
    run_flow(trained_store, {"mining.incremental": False})
    drawn = Checkpoint.initial(miners[0].architecture, 0).tensors
    assert len(miners) == 8  # two rounds of four shards
    assert all((miner.tensors[name] == drawn[name]).all() for miner in miners for name in drawn)
