"""What a run will cost, as plain data. `forecast` measures it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic import BaseModel

STARTING_SECONDS = 3  # of a job that loads torch
OUTCOME_SECONDS = {"summarise": 1.5, "draw_figures": 4, "write_report": 1}  # by rule


class Cost(NamedTuple):
    rows: float  # of the model
    seconds: float  # on one core

    def times(self, factor: float) -> Cost:
        return Cost(factor * self.rows, factor * self.seconds)


def total(costs: Iterable[Cost]) -> Cost:
    listed = list(costs)
    return Cost(sum(cost.rows for cost in listed), sum(cost.seconds for cost in listed))


class Costs(BaseModel):
    methods: dict[str, Cost]  # for one sample, without the method's input maps
    metrics: dict[str, Cost]  # for one sample, and all methods' maps of it
    preparing_seconds: float  # to train the model and test it
    removal: Cost  # to ask the model about one changed sample

    def auditing(self, samples: int) -> Cost:
        """Each held-out sample that is tested is changed five times. They grow with those explained, up to a limit."""
        return self.removal.times(5 * min(samples, 1000))

    @property
    def a_sample(self) -> Cost:
        return total([*self.methods.values(), *self.metrics.values()])

    def of_run(self, samples: int, seeds: int, jobs: int) -> dict[str, Any]:
        """From nothing, for `seann check --json`. Each seed has so many `samples`, and `jobs` that load torch."""

        def rounded(cost: Cost) -> dict[str, float]:
            return {"rows": round(cost.rows), "seconds": round(cost.seconds, 1)}

        count = samples * seeds
        fixed = seeds * (self.preparing_seconds + jobs * STARTING_SECONDS) + sum(OUTCOME_SECONDS.values())
        fixed += self.auditing(samples).seconds
        parts = {
            section: {name: rounded(cost.times(count)) for name, cost in costs.items()}
            for section, costs in (("methods", self.methods), ("metrics", self.metrics))
        }
        return {"explained": count, **rounded(total([self.a_sample.times(count), Cost(0, fixed)])), **parts}
