"""A config's runs: one, or one for each of its `experiments` and `seeds`."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field
from pydantic import model_validator as validator

from seann.basics.errors import InputError, blame
from seann.basics.spelling import hint
from seann.config.files import shipped
from seann.config.limits import MOST_ENTRIES, MOST_SEEDS
from seann.config.schema import Section, lower_keys, validate
from seann.pipeline.config import Config, Name, Seed
from seann.pipeline.experiment import as_written, complete, name_after, read_file

Names = Annotated[list[str], BeforeValidator(lambda given: given if isinstance(given, list) else str(given).split(","))]
Experiments = Annotated[dict[Name, dict[str, Any] | None], Field(min_length=1, max_length=MOST_ENTRIES)]


class Replicates(Section):
    seeds: Annotated[list[Seed], Field(min_length=1, max_length=MOST_SEEDS)] | None = None

    @validator(mode="after")
    def _distinct(self) -> Self:
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: one is given twice, and would count as two replicates")
        return self


class Design(Replicates):
    """The keys that make a config a study."""

    experiments: Experiments | None = None
    only: Names | None = None
    skip: Names = []

    def chosen(self) -> dict[str, dict[str, Any]]:
        known = self.experiments or {}
        if len({name.casefold() for name in known}) < len(known):
            raise InputError("experiments: two names differ only in their letter case, and would share a folder")
        for key, names in (("only", self.only or []), ("skip", self.skip)):
            for name in set(names) - set(known):
                raise InputError(f"{key}: there is no experiment {name!r}; {hint(name, known)}")
        kept = [name for name in known if name in (self.only or known) and name not in self.skip]
        if known and not kept:
            raise InputError("skip: no experiment is left")
        return {name: known[name] or {} for name in kept}


class Experiment(NamedTuple):
    name: str
    config: Config  # with the first seed
    seeds: list[int]
    is_one_of_many: bool = False

    def named_in_errors(self) -> AbstractContextManager[None]:
        return blame(f"experiments.{self.name}") if self.is_one_of_many else nullcontext()


class Study(NamedTuple):
    name: str
    experiments: list[Experiment]
    is_single: bool  # the config has neither `seeds` nor `experiments`

    def require_data(self) -> None:
        """Name every data set that isn't there, with what to do about it."""
        faults = []
        for name, config, _, is_one_of_many in self.experiments:
            if config.data.path and not Path(config.data.path).exists():
                fault = f"data.path: no such file or folder: {config.data.path}"
                fault += f". It comes from {config.data.origin}" if config.data.origin else ""
                way_out = f"Put the data there, or leave this experiment out with --config skip={name}"
                faults.append(f"experiments.{name}: {fault}. {way_out}" if is_one_of_many else fault)
        if faults:
            raise InputError("\n".join(faults))


def resolve(
    given: Mapping[str, Any], files: Iterable[str | Path] = (), arguments: Iterable[str] = (), is_module: bool = False
) -> Study:
    """`files` and `arguments`, which are `key=value`, are the config files and the `--config` behind `given`.

    An experiment's keys replace those of the file around it, and a key on the command line replaces them both.
    """
    files, arguments = list(files), list(arguments)
    with blame("config"):
        user = lower_keys(as_written(given, files, arguments))
    user.setdefault("name", name_after([] if is_module else files))
    typed = {argument.partition("=")[0].strip().lower() for argument in arguments} - {"name", "experiments"}
    on_command_line = {key: user[key] for key in typed & user.keys() - {"only", "skip"}}
    design = validate(Design, {key: user[key] for key in Design.model_fields if key in user})
    around = {key: value for key, value in user.items() if key not in ("experiments", "only", "skip")}
    experiments = []
    for name, keys in design.chosen().items():
        with blame(f"experiments.{name}"):
            experiments.append(_experiment(name, around, _own_keys(keys, bool(design.seeds)), on_command_line))
    experiments = experiments or [_experiment(None, around, on_command_line)]
    return Study(experiments[0].config.name, experiments, design.seeds is None and design.experiments is None)


def from_file(path: str | Path) -> Study:
    return resolve(read_file(path), [path])


def _own_keys(given: Mapping[str, Any], has_seeds: bool) -> dict[str, Any]:
    """An experiment's, over those of the file that it is taken `from`. A study's seeds go before that file's one."""
    own, inherited = lower_keys(given), {}
    if path := own.pop("from", None):
        path = shipped(str(path))
        inherited = lower_keys(as_written(read_file(path), [path]))
        for key in ("name", "seed") if has_seeds else ("name",):
            inherited.pop(key, None)
    for key in {"name", "experiments", "only", "skip"} & (own.keys() | inherited.keys()):
        raise InputError(f"`{key}` belongs to the whole study, and not to one experiment")
    return inherited | own


def _experiment(name: str | None, *layers: Mapping[str, Any]) -> Experiment:
    merged: dict[str, Any] = {}
    for layer in layers:
        merged |= {"seeds": None} if "seed" in layer else {}
        merged |= layer
    seeds = validate(Replicates, {"seeds": merged.pop("seeds", None)}).seeds
    config = complete(merged | ({"seed": seeds[0]} if seeds else {}))
    return Experiment(name or config.name, config, seeds or [config.seed], name is not None)
