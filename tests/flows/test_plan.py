from ultracker.flows.plan import Plan
from ultracker.flows.request import Request
from ultracker.storage.runs import RunRecord
from ultracker.tasks.initial import initialise
from ultracker.tasks.run import Run


def test_calls_of_one_stage_have_labels_of_their_own(store):
    plan, network = Plan(Run(RunRecord(store, "run")), stages=[]), Request([]).settings.network
    for seed in range(3):
        plan.add(initialise, network=network, seed=seed, init=None)
    assert list(plan.seconds_left({})) == ["initialise", "initialise 2", "initialise 3"]
