"""What was read and what the model is, in words. `read` is the object of `seann check --json`."""

from collections.abc import Iterator, Mapping
from typing import Any

from seann.basics.spelling import printable
from seann.reading.survey import some

_FEW = 6  # classes and notes in the short form


def short_form(read: Mapping[str, Any]) -> str:
    """What every run prints first."""
    lines = [f"Read {_samples(read)}."]
    if classes := read["classes"]:
        counts = [f"{name!r} {count:,}" for name, count in classes.items()]
        lines.append(f"{len(classes):,} classes: {', '.join(counts[:_FEW])}{', ...' * (len(counts) > _FEW)}")
    if kinds := list(read["columns"].values()):
        lines.append(
            f"{len(kinds):,} columns: {', '.join(f'{kinds.count(kind)} {kind}' for kind in dict.fromkeys(kinds))}"
        )
    lines += [f"Left out {count:,}: {reason}" for reason, count in read["left_out"].items()]
    if read["columns_left_out"]:
        lines.append(f"Columns left out: {some(read['columns_left_out'])}")
    lines += [f"Note: {note}" for note in read["notes"][:_FEW]]
    if len(read["notes"]) > _FEW:
        lines.append(f"`seann check` shows {len(read['notes']) - _FEW} more notes.")
    return _printable([*lines, *_model(read["model"])])


def long_form(read: Mapping[str, Any]) -> str:
    def section(title: str, rows: Mapping[str, Any]) -> list[str]:
        width = min(40, max(map(len, rows), default=0))
        return ["", title, *(f"  {name:<{width}}  {value}".rstrip() for name, value in rows.items())] if rows else []

    def with_missing(name: str, kind: str) -> str:
        return kind + f", {read['missing'][name]:,} missing" * bool(read["missing"][name])

    lines = [f"Read {_samples(read)}."]
    lines += section("Classes", {name: f"{count:,}" for name, count in read["classes"].items()})
    lines += section("Columns", {name: with_missing(name, kind) for name, kind in read["columns"].items()})
    lines += section("Columns left out", read["columns_left_out"])
    lines += section("Samples left out", {reason: f"{count:,}" for reason, count in read["left_out"].items()})
    lines += section("Notes", dict.fromkeys(read["notes"], ""))
    return _printable([*lines, "", *_model(read["model"]), "", *forecast_form(read).splitlines()])


def forecast_form(read: Mapping[str, Any]) -> str:
    """What a run from nothing costs, in all and by method and metric."""
    cost = f"about {read['rows']:,} model rows and {duration(read['seconds'])} of one core"
    lines = [f"A run from nothing explains {read['explained']:,} samples, in {cost}."]
    width = min(40, max(map(len, [*read["methods"], *read["metrics"]])))
    for kind in ("method", "metric"):
        for name, own in read[f"{kind}s"].items():
            lines.append(f"  {kind} {name:<{width}} {own['rows']:>13,} rows {duration(own['seconds']):>8}")
    return _printable(lines)


def _samples(read: Mapping[str, Any]) -> str:
    return f"{read['samples']:,} samples: {read['split']['train']:,} to train on, {read['split']['test']:,} held out"


def _model(found: Mapping[str, Any]) -> Iterator[str]:
    fault = found["gradient_fault"]
    gradient = f"No gradient of its inputs is used: {fault}." if fault else "Its gradient accounts for its output."
    yield f"Model: {found['task']}, {found['outputs']:,} output(s), as {found['returns'].replace('_', '-')}. {gradient}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _printable(lines: list[str]) -> str:
    return "\n".join(map(printable, lines))
