"""What a training run comes to: its result, and the `summary` page."""

import shlex
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from ultracker.evaluation import bootstrap
from ultracker.flows.learning import Learned
from ultracker.flows.markdown import literal
from ultracker.flows.preparing import Films
from ultracker.flows.publish import page
from ultracker.flows.request import Request
from ultracker.storage.artifacts import Artifact
from ultracker.storage.tables import read_table
from ultracker.tasks.files import SCORES, WEIGHTS

FEWEST_CLIPS = 5  # with fewer, an interval is little more than their range


@dataclass(frozen=True)
class Outcome:
    """Whichever of these the run gets to."""

    learned: Learned | None = None
    after: Artifact | None = None
    """Scores on rendered clips."""
    before: Artifact | None = None
    """The same, of the initial weights."""
    evaluation: Artifact | None = None


def as_data(request: Request, films: Films, outcome: Outcome) -> dict[str, Any]:
    result: dict[str, Any] = {"frames": sum(film.facts["frames"] for film in films.frames)}
    if request.reaches("shots"):
        dropped = sum(sum(each.facts["dropped"].values()) for each in films.shots)
        result |= {"shots": films.shot_count(), "dropped_share": dropped / result["frames"]}
    if outcome.after:
        result["rendered"] = {"trained": outcome.after.facts["auc"]}
    if outcome.after and outcome.before:
        result["rendered"]["initial" if request.init else "untrained"] = outcome.before.facts["auc"]
        before, after = (
            read_table(each.folder / SCORES)["auc"] for each in (outcome.before, outcome.after)
        )
        result["verdict"] = verdict(before, after)
    if outcome.evaluation:
        result["evaluation"] = scores_of(outcome.evaluation)
    return result


def scores_of(report: Artifact) -> dict[str, Any]:
    return report.facts | {"folder": str(report.folder)}


def verdict(before: np.ndarray, after: np.ndarray) -> str:
    """Whether training helped, given each clip's AUC. Its first sentence is the answer."""
    changes, count = after - before, len(after)
    way = "rose" if changes.mean() > 0 else "fell"
    moved = f"{way} from {before.mean():.2f} to" if changes.any() else "stayed at"
    evidence = f"On {count} rendered clips, AUC {moved} {after.mean():.2f}"
    if count < FEWEST_CLIPS:
        return f"Too few clips to tell whether training helped. {evidence}."
    resampled = bootstrap.intervals(lambda counts: {"auc": counts @ changes / count}, count)
    low, high = resampled["auc"]
    answer = "helped" if low > 0 else "did harm" if high < 0 else "made no clear difference"
    return f"Training {answer}. {evidence} (95% interval of the change: {low:+.2f} to {high:+.2f})."


def last_word(request: Request, result: dict[str, Any]) -> str:
    if not result["weights"]:
        return f"Stopped after {request.until}, as asked, so there are no weights."
    return f"Weights: {result['weights']}"


def publish(request: Request, outcome: Outcome, result: dict[str, Any]) -> None:
    stages = ", ".join(f"{name} {state}" for name, state in result["stages"].items())
    about = f"Run: {literal(request.title)}. Stages: {stages}."
    if not outcome.learned:
        more = "The same run without `until` goes on from here."
        page("summary", last_word(request, result), more, about)
        return
    if "verdict" in result:
        answer, evidence = result["verdict"].split(". ", 1)
        evidence += " They are synthetic and easy, so they say little about real footage."
    else:
        answer = "Trained, but not compared with its start"
        evidence = f"On rendered clips: {outcome.after.facts['headline']}." if outcome.after else ""
    yours = (
        f"On your data set: {outcome.evaluation.facts['headline']}."
        if outcome.evaluation
        else "For scores on labelled footage of your own, give the run `eval`."
    )
    weights = shlex.quote(result["weights"])
    paragraphs = [
        f"**{answer}.** {evidence}",
        yours,
        f"**The weights** are in {literal(result['weights'])}. To track with them:",
        _code(f"ultracker track VIDEO --box X,Y,W,H --weights {weights}"),
    ]
    if initial := outcome.learned.initial:
        old = shlex.quote(str(initial.folder / WEIGHTS))
        paragraphs += [
            "To find out whether training helped on your own labelled footage:",
            _code(
                f"ultracker evaluate DATASET --out before --weights {old}\n"
                f"ultracker evaluate DATASET --out after --weights {weights}\n"
                "ultracker score before after DATASET"
            ),
        ]
    page("summary", f"{answer}.", *paragraphs, about)


def _code(text: str) -> str:
    """A block in which all is text, whatever a file is called."""
    return textwrap.indent(text, "    ")
