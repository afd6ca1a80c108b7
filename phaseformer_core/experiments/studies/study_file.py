"""A study file says what is compared, and a budget file at what scale."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from ...files import locate
from ...settings import Number, Positive, Settings, convert, read_yaml
from .measures import MEASURES

Seeds = Annotated[int, Meta(ge=1, le=100)]
Count = Annotated[int, Meta(ge=1, le=100_000)]
Figure = Literal["seeds", "rollouts", "marginals", "pareto"]


class Protocol(Settings, frozen=True):
    """How a policy is run.

    `ending`: by the controller itself, as `published`, or as published but holding still from
    where `phase` first reads 1. Only the first has guards.
    """

    ending: Literal["default", "published", "phase"] = "default"
    episodes: Count = 1024
    first_seed: Annotated[int, Meta(ge=0, le=2**31)] = 100_000
    gym: bool = False
    disturbances: dict[str, float] = {}
    max_speed: Positive | None = None


class Case(Settings, frozen=True):
    """A task, its demonstrations, and one way of judging a policy for it."""

    task: str
    measures: Annotated[tuple[str, ...], Meta(min_length=1)]
    protocol: Protocol = Protocol()
    changes: dict[str, Any] = {}  # to the task, for planning and for evaluation
    demonstrations: Count | None = None  # so many, drawn anew for each seed
    table: str = ""  # cases that name the same one stand side by side

    def __post_init__(self) -> None:
        if unknown := set(self.measures) - set(MEASURES):
            raise ValueError(f"no measure `{min(unknown)}`; choose from {', '.join(MEASURES)}")


class Row(Settings, frozen=True):
    recipe: str = "default"
    changes: dict[str, Any] = {}  # to the recipe
    cases: tuple[str, ...] = ()  # by default, all
    against: str = ""  # the row for Welch's test; by default the study's
    published_size: str = ""  # the recipe that stands in where the budget allows
    published: dict[str, dict[str, Number]] = {}  # by case and measure, in the table's units


class Study(Settings, frozen=True):
    title: str
    cases: Annotated[dict[str, Case], Meta(min_length=1, max_length=64)]
    rows: Annotated[dict[str, Row], Meta(min_length=1, max_length=256)]
    against: str = ""
    seeds: Seeds | None = None  # by default, the budget's
    figures: tuple[Figure, ...] = ("seeds",)
    animated: tuple[str, ...] = ()  # the rows that get a GIF
    levels: dict[str, Number] = {}  # scores to mark in the `pareto` figure
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if unknown := set(self.animated) - set(self.rows):
            raise ValueError(f"`animated` names `{min(unknown)}`, which is not in `rows`")
        for name, row in self.rows.items():
            if unknown := {*row.cases, *row.published} - set(self.cases):
                raise ValueError(f"row `{name}` names `{min(unknown)}`, which is not in `cases`")
            if (against := row.against or self.against) and against not in self.rows:
                raise ValueError(f"`against` is `{against}`, which is not in `rows`")


class Allowance(Settings, frozen=True):
    changes: dict[str, Any] = {}  # to the recipe; a row's own come after them
    episodes: Count = 100_000  # at most, of each evaluation


class Share(Settings, frozen=True):
    seeds: Seeds
    recipes: dict[str, Allowance] = {}  # a recipe that is not listed runs as it is


class Budget(Settings, frozen=True):
    robot_alone: Share
    with_objects: Share
    published_sizes: bool = False


def load_study(study: str | Path) -> Study:
    """A shipped study by name, or a study file."""
    path = locate("study", study)
    return convert({"title": path.stem} | read_yaml(path), Study, path)


def load_budget(budget: str | Path) -> Budget:
    path = locate("budget", budget)
    return convert(read_yaml(path), Budget, path)
