"""What a folder's layout says of its pictures' classes and splits."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from seann.basics.errors import InputError
from seann.reading.splits import SplitSides, side_of
from seann.reading.survey import Survey, some

# Any other file is taken for a picture, so that one that we can't read is refused and not passed over.
_NO_PICTURES = {".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".md", ".html", ".htm", ".log"}
_NO_PICTURES |= {".xlsx", ".xls", ".parquet", ".doc", ".docx", ".rtf", ".zip", ".gz", ".tar", ".py", ".ipynb", ".sh"}
_NO_PICTURES |= {".db", ".ini", ".aae", ".xmp", ".lnk", ".url", ".cache", ".mov", ".mp4", ".pt", ".pth", ".safetensors"}
_PICTURES = {".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".jp2"}

Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
Parts = tuple[str, ...]  # of a path


class Item(NamedTuple):
    path: str  # relative to the root, and the sample's id
    label: str | None = None
    mask: str | None = None
    box: Box | None = None
    test: bool | None = None
    values: tuple[float, ...] | None = None  # in place of a label: which of several apply, or a regression's numbers


def read(root: Path, splits: SplitSides, survey: Survey) -> list[Item]:
    paths = pictures_in(root, survey)
    depth = 0
    while len({parts[depth : depth + 1] for parts in paths}) == 1 and all(len(parts) > depth + 1 for parts in paths):
        depth += 1  # a folder that only wraps the rest
    below = {"/".join(parts): parts[depth:-1] for parts in paths}  # each picture's folders
    tops: dict[str, set[str]] = defaultdict(set)  # each top folder's own folders
    for folders in filter(None, below.values()):
        tops[folders[0]] |= set(_unwrapped(folders)[1:2])
    if {"images", "masks"} <= set(map(str.lower, tops)):
        raise InputError("`images` and `masks` look like no classes; pair them in a CSV with the columns path and mask")
    for path, folders in below.items():
        if tops and not folders:
            raise InputError(f"{path} lies beside the class folders; move it into one, or away")
    if not tops:
        return [Item(path) for path in below]
    if _are_splits(tops, splits):
        return _by_split({path: _unwrapped(folders) for path, folders in below.items()}, splits, survey)
    if splits != {} and all(_has_both_sides(inner, splits) for inner in tops.values()):  # cat/train, cat/test
        return _by_split({path: folders[1::-1] for path, folders in below.items()}, splits, survey)
    _refuse_unknown_splits(tops, splits)
    return [Item(path, folders[0]) for path, folders in below.items()]


def pictures_in(root: Path, survey: Survey) -> list[Parts]:
    found: list[Parts] = []
    skipped: list[Parts] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True, onerror=_raise):
        if (real := Path(folder).resolve()) in visited:
            raise InputError(f"{folder} is a link to a folder that is read already")
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX", "@eaDir")))
        for path in (Path(folder, name).relative_to(root) for name in sorted(names) if not name.startswith(".")):
            suffix = path.suffix.lower()
            beside_folders = bool(subfolders) and suffix not in _PICTURES  # a licence, or a paper
            litter = suffix in _NO_PICTURES or beside_folders or path.stem.upper() in ("README", "LICENSE", "ICON\r")
            (skipped if litter else found).append(path.parts)
    if skipped:
        survey.notes.append(f"skipped {len(skipped):,} file(s) that are no pictures: {some(map('/'.join, skipped), 3)}")
    if empty := {parts[:-1] for parts in skipped} - {parts[:stop] for parts in found for stop in range(len(parts))}:
        survey.notes.append(f"found no pictures in {some(sorted(map('/'.join, empty)))}")
    return found


def _raise(error: OSError) -> None:
    raise error


def _unwrapped(folders: Parts) -> Parts:
    """Archives unpack to seg_train/seg_train/cat, and some sets have train/images/cat."""
    wraps = len(folders) > 1 and folders[1].lower() in (folders[0].lower(), "images", "data")
    return (folders[0], *folders[2:]) if wraps else folders


def _has_both_sides(names: set[str], splits: SplitSides) -> bool:
    return {side_of(name, splits) for name in names} == {False, True}


def _are_splits(tops: Mapping[str, set[str]], splits: SplitSides) -> bool:
    if splits:
        for name in tops.keys() - splits.keys() if tops.keys() & splits.keys() else ():
            raise InputError(f"`splits` doesn't say what the folder {name!r} is")
    return all(side_of(name, splits) is not None for name in tops)


def _refuse_unknown_splits(tops: Mapping[str, set[str]], splits: SplitSides) -> None:
    """Folders that hold the same folders may be splits of classes, or classes of kinds. A train may be a vehicle."""
    nested = [inner for inner in tops.values() if inner]
    shared = any(first & second and len(first | second) > 1 for first, second in combinations(nested[:50], 2))
    sides = {side_of(name, None) for name in tops}
    numbered = all(re.fullmatch(r"(?i)(fold|split|part|batch|set)[ _-]?\d+", name) for name in tops)
    holds_classes = any(side_of(name, None) is not None and len(inner) > 1 for name, inner in tops.items())
    if splits != {} and (shared or numbered or holds_classes or sides >= {False, True}):
        example = ", ".join(f"{name}: {side}" for name, side in zip(sorted(tops), ("train", "test"), strict=False))
        raise InputError(
            f"are the folders {some(sorted(tops))} splits or classes? "
            f"Say what each split is, as in `splits: {{{example}}}`, or set `splits: {{}}` for classes"
        )


def _by_split(below: Mapping[str, Parts], splits: SplitSides, survey: Survey) -> list[Item]:
    """`below` holds each picture's split, and then its class if it has one."""
    labelled = {folders[0] for folders in below.values() if len(folders) > 1}
    items = []
    for path, (split, *classes) in below.items():
        if labelled and split not in labelled:
            survey.leave_out(f"in {split!r}, which has no class folders")
        elif labelled and not classes:
            raise InputError(f"{path} lies beside the class folders; move it into one, or away")
        else:
            items.append(Item(path, next(iter(classes), None), test=side_of(split, splits)))
    if not any(item.test for item in items):  # then the split is made here
        return [item._replace(test=None) for item in items]
    return items
