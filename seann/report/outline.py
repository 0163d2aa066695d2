"""What a run's results consist of. Planning writes it, and the summary, the figures and the page read it."""

from pydantic import BaseModel

from seann.plugins.scales import Scale


class Outline(BaseModel):
    data_kind: str
    score_keys: dict[str, dict[str, str]]  # by method and then metric: the name of those scores in their artifact
    sources: dict[str, list[str]]  # the methods whose maps each method combines
    scales: dict[str, Scale]  # of each metric
    fitted: list[str]  # the methods that have DSFs
