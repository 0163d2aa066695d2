"""Arrays from an npz file or a Dataset, and what every modality promises the pipeline."""

import io
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import yaml
from matplotlib import rc_context
from workflow import ROOT, Project, resolve

import seann
from seann.modalities import MODALITIES
from seann.modalities.drawing import Gallery
from seann.pipeline import preflight
from seann.reading.survey import Survey

RNG = np.random.default_rng(0)
SIGNALS, LABELS = RNG.normal(size=(20, 2, 30)).astype(np.float32), np.arange(20) % 2
FACTORY = """
import numpy as np, torch
from torch.utils.data import Subset, TensorDataset

def whole():
    saved = np.load("x.npz")
    return TensorDataset(*(torch.tensor(saved[name]) for name in saved))

def by_split():
    return {"Training": Subset(whole(), range(14)), "val": Subset(whole(), range(14, 20))}

class Augmented(TensorDataset):
    def __getitem__(self, index):
        return self.tensors[0][index] + torch.randn(2, 30), 0

def augmented():
    return Augmented(*whole().tensors)

def ragged():
    return [(torch.ones(2, 30 + index), 0) for index in range(4)]

def loader():
    return torch.utils.data.DataLoader(whole())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sets.py").write_text(FACTORY)


def opened(save=np.savez, data=None, config=None, **arrays):
    given = {"inputs": SIGNALS, "labels": LABELS} | arrays
    save("x.npz", **{name: array for name, array in given.items() if array is not None})
    return preflight.check(resolve({"data": {"kind": "arrays", **(data or {"path": "x.npz"})}, **(config or {})}))


@pytest.mark.parametrize(
    "form",
    [
        {"save": np.savez_compressed},
        {"inputs": np.asfortranarray(SIGNALS)},
        {"inputs": SIGNALS.astype(">f8")},
        {"labels": LABELS[:, None].astype(float)},
        {"labels": np.eye(2, dtype=bool)[LABELS]},
        {"labels": np.array(["0", "1"], "S")[LABELS]},
        {"notes": np.array("anything else")},
        {"data": {"factory": "sets.py:whole"}},
    ],
)
def test_arrays_as_people_save_them(form):
    clean = opened().data
    expected = clean.inputs(clean.test)
    data = opened(**form).data
    assert data.classes == ["0", "1"] and (data.labels == LABELS).all() and (data.test == clean.test).all()
    np.testing.assert_allclose(data.inputs(data.test), expected, atol=1e-6)
    np.testing.assert_array_equal(data.raw(np.array([7, 3])), SIGNALS[[7, 3]])


def test_our_network_gets_channels_standardised_by_the_training_samples():
    data = opened(inputs=SIGNALS * [[1000], [0.01]] + [[5000], [0]]).data
    training = data.inputs(data.train)
    np.testing.assert_allclose([training.mean((0, 2)), training.std((0, 2))], [[0, 0], [1, 1]], atol=1e-5)


def test_a_given_split_is_kept_and_copies_never_straddle_one():
    sides = np.array(["train"] * 14 + ["TEST"] * 6)
    assert opened(split=sides).data.test.tolist() == list(range(14, 20))
    assert opened(data={"factory": "sets.py:by_split"}).data.test.tolist() == list(range(14, 20))
    twice = SIGNALS[np.arange(20) % 10]
    found = opened(inputs=twice, split=sides)
    assert found.data.train.tolist() == [0, 1, 2, 3, 10, 11, 12, 13]
    assert found.answer.read["left_out"] == {"a copy of a held-out sample": 6}
    data = opened(inputs=twice).data
    assert not set(data.train % 10) & set(data.test % 10)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"inputs": None, "input": SIGNALS}, "no array `inputs`; did you mean 'input'"),
        ({"labels": None, "label": LABELS}, "is the array 'label' meant as"),
        ({"labels": None}, "this needs labels"),
        ({"labels": LABELS[:5]}, "`labels` has 5 rows"),
        ({"labels": LABELS + 0.5}, "don't fit `task: classification`"),
        ({"labels": LABELS.astype(object)}, "holds Python objects"),
        ({"inputs": SIGNALS[:, 0]}, r"save `inputs\[:, None\]`"),
        ({"inputs": SIGNALS.astype(complex)}, "aren't real numbers"),
        ({"inputs": np.where(np.arange(20)[:, None, None] == 7, np.nan, SIGNALS)}, "sample.s. '7' hold NaN"),
        ({"inputs": RNG.normal(size=(20, 100, 3))}, "channels last"),
        ({"inputs": RNG.normal(size=(20, 24, 24, 3))}, "channels last"),
        ({"masks": np.ones((20, 29))}, "a mask has shape"),
        ({"split": LABELS}, "say in `splits` which of '0', '1' is train"),
        ({"data": {"path": "sets.py"}}, "sets.py: this is no npz file"),
        ({"data": {"path": "x.npz", "factory": "sets.py:whole"}}, "or else a `factory`"),
        ({"data": {"factory": "sets.py:augmented"}}, "turn random transforms off"),
        ({"data": {"factory": "sets.py:ragged"}}, "differ in shape"),
        ({"data": {"factory": "sets.py:loader"}}, "returns DataLoader, not a Dataset"),
        ({"config": {"grid": [3, 4]}}, "grid: .* one number for each axis"),
        ({"config": {"metrics": ["aupc"]}}, "metrics.aupc: works on images only"),
    ],
)
def test_what_is_wrong_is_named(form, message):
    with pytest.raises(seann.InputError, match=message):
        opened(**form)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_large_file_is_not_held_in_memory(save, monkeypatch):
    monkeypatch.setattr("seann.modalities.array.checking._AT_ONCE", 2**16)
    inputs = np.zeros((200, 1, 50_000), np.float32)  # 40 MB
    inputs[:, 0, 0] = np.arange(200)
    save("x.npz", inputs=inputs, labels=np.arange(200) % 2)
    config = resolve({"data": {"kind": "arrays", "path": "x.npz"}})
    reader = config.modality.reader(config.data)
    tracemalloc.start()
    data = reader.open(reader.read(0.2, 0, Survey()), None)
    assert data.raw(np.array([150]))[0, 0, 0] == 150
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6


@pytest.mark.slow
def test_a_run_finds_a_spike_and_a_change_behind_a_factory_redoes_it(tmp_path):
    def save(height):
        labels, inputs, masks = np.arange(80) % 2, RNG.normal(size=(80, 3, 40)), np.zeros((80, 3, 40), bool)
        for sample, place in enumerate(RNG.integers(2, 36, 80)):
            masks[sample, 1, place : place + 3] = labels[sample]
        np.savez("x.npz", inputs=inputs + height * masks, labels=labels, masks=masks)
        return masks

    masks = save(6)
    project = Project(tmp_path).configure(
        name="t",
        data={"kind": "arrays", "factory": "sets.py:whole"},
        model={"kind": "cnn", "batch_size": 16, "params": {"widths": [16]}},
        explainers={"ig": {"class": "IntegratedGradients"}},
        ensembles={"sea": {"class": "SEA", "of": ["ig"]}},
        metrics=["pointing_game"],
    )
    assert "3 channel(s) of 40" in project.run() and (project.results / "report.html").is_file()
    maps = seann.load_maps(project.results, "sea")
    hits = [masks[int(sample)].flat[values.argmax()] for sample, values in maps.items() if int(sample) % 2]
    assert hits == [True] * 8
    assert project.scores().query("method == 'sea'")["value"].mean() == 1
    assert project.jobs() == []
    save(7)
    assert "prepare_data" in project.jobs()


def arrays_of(*shape, **config):
    np.savez("x.npz", inputs=RNG.normal(size=(20, *shape)), labels=LABELS)
    return {"data": {"kind": "arrays", "path": "x.npz"}, **config}


EXAMPLES = {
    "pictures": dict,
    "picture channels": lambda: {"grid": [5, 6], "separate_channels": True},
    "table": lambda: yaml.safe_load((ROOT / "configs/penguins.yaml").read_text()),
    "signal": lambda: arrays_of(3, 50),
    "long signal": lambda: arrays_of(2, 5001, separate_channels=False),
    "volume": lambda: arrays_of(2, 5, 9, 11, grid=[3, 4, 4]),
    "bands": lambda: arrays_of(13, 10, 12),
    "separate bands": lambda: arrays_of(13, 10, 12, separate_channels=True),
}


def test_every_modality_has_an_example():
    covered = {resolve(example()).modality.package for example in EXAMPLES.values()}
    assert covered | {"seann.modalities.text"} == {m.package for m in MODALITIES}  # which test_text.py covers


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_modalitys_reader_features_defaults_and_drawing_fit_together(name):
    config, data, _, features, answer = preflight.check(resolve(EXAMPLES[name]()))
    assert answer.costs.a_sample.rows > 0  # runs each default method and metric
    drawing, raw = config.modality.drawing(data.layout(config.features)), data.raw(data.test[:2])
    peaks = np.eye(features.n)[[0, -1]]
    marks = drawing.as_marks(drawing.levels(peaks))
    assert marks.shape == (2, drawing.marks) and marks.max(1).tolist() == [1, 1]
    assert marks[0].argmax() == 0 and marks[1].argmax() > drawing.marks / 2
    page = json.loads(json.dumps(drawing.layout()))
    assert (len(page["columns"]) if "columns" in page else np.prod(page["shape"])) == drawing.marks
    with rc_context({"text.parse_math": False}):
        figure = drawing.figure(Gallery(raw, "ab", ["$x^", "y"], {"m": peaks}, ["red"], "inferno"))
        figure.savefig(io.BytesIO(), format="png")


def test_the_default_experiment_and_the_penguins_spell_out_their_modalitys_defaults():
    for path in ("config.yaml", "configs/penguins.yaml"):
        written = yaml.safe_load((ROOT / path).read_text())
        assert resolve(written) == resolve(written | resolve(written).modality.defaults)


def test_planning_reads_every_modality_without_torch():
    modules = ", ".join(f"{modality.package}.reader" for modality in MODALITIES)
    code = f"import sys, seann.pipeline.plan, {modules}; sys.exit(bool({{'torch', 'pandas'}} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
