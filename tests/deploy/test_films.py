import pytest

from ultracker.cli.main import main
from ultracker.deploy.deployments import deployments
from ultracker.deploy.films import Film, read_films
from ultracker.flows.assignments import as_changes
from ultracker.flows.train import train

# As Notepad saves it.
MINE = """\ufeff[holiday]\r
title = "Été"\r
set.training.steps = 5\r
[godfather]\r
effort = "smoke"\r
"""


def test_the_users_films_are_added_to_ours_or_replace_them(tmp_path):
    (tmp_path / "films.toml").write_bytes(MINE.encode())
    found = {each.name: each for each in deployments(tmp_path, tmp_path, read_films(tmp_path))}
    assert found["holiday"].description == "Été"
    assert found["holiday"].parameters["film"] == str(tmp_path / "holiday")
    assert as_changes(found["holiday"].parameters["set"]) == {"training.steps": 5}
    assert found["godfather"].parameters["effort"] == "smoke"
    assert found["shawshank"].parameters["effort"] == "full"


def test_an_entry_may_set_any_parameter_of_the_flow():
    assert set(Film.model_fields) == {"title", *train.parameters.properties}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = { title = holiday }", "line 1, column 15"),
        ('x = "Holiday"', "Expected a table"),
        ('x = { efort = "full" }', "no parameter 'efort'. Did you mean effort?"),
        ('x = { effort = "Full" }', "no effort 'Full'"),
        ('x = { seed = "one" }', "seed is 'one'"),
        ('x = { until = "mining" }', "until got 'mining'"),
        ("x = { set = { stpes = 3 } }", "training.steps"),
        ("movie = {}", "Another deployment has that name"),
        ('"a/b" = {}', "may hold only"),
    ],
)
def test_serve_names_a_mistake_before_it_starts(text, cause, tmp_path, capsys):
    (tmp_path / "films.toml").write_text(text)
    words = ["serve", "--port", "0", "--movies", str(tmp_path), "--store", str(tmp_path / "store")]
    assert main(words) == 2
    message = capsys.readouterr().err
    assert str(tmp_path / "films.toml") in message
    assert cause in message
