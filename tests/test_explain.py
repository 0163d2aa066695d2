"""`seann.explain` and `seann explain` on pictures and arrays."""

import numpy as np
import pytest
import timm
import tiny
import torch
import torchvision
import transformers
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torchvision import transforms
from workflow import Project, command, picture

import seann
from seann import store
from seann.modalities.image.framing import frame_of

SMALL = transforms.Compose([transforms.Resize(16), transforms.CenterCrop(16), transforms.ToTensor()])


@pytest.fixture(scope="module", params=["resnet", "vit"])
def hub_folder(request, tmp_path_factory):
    return tiny.picture_classifier(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    for seed, size in enumerate([(90, 40), (41, 77)]):
        picture(seed, (6, 5)).resize(size).save(tmp_path / f"photos/<{seed}>.png")
    return sorted(tmp_path.glob("photos/*"))


class Redness(nn.Module):
    """Class 1 is for pictures that have red in them."""

    def forward(self, x):
        red = (x[:, 0] - x[:, 1]).sum((1, 2))
        return torch.stack([torch.ones_like(red), red], 1)


def test_a_hub_model_answers_as_its_own_pipeline_however_it_is_given(hub_folder, photos):
    pipeline = transformers.pipeline("image-classification", hub_folder)
    expected = [pipeline(str(path)) for path in photos]
    for model in (hub_folder, pipeline, pipeline.model):
        for found, (first, second, *_) in zip(seann.explain(model, "photos", budget=12), expected, strict=True):
            assert (found.target, found.predicted, found.runner_up) == (first["label"], first["label"], second["label"])
            assert (found.probability, found.runner_up_probability) == pytest.approx((first["score"], second["score"]))


def test_a_config_gives_a_hub_model_the_pixels_of_its_own_processor(hub_folder, photos, tmp_path):
    model, data = {"kind": "huggingface", "name": hub_folder}, {"kind": "images", "path": "photos"}
    methods = {"explainers": {"cam": {"class": "LayerGradCam"}}, "ensembles": {}, "metrics": ["deletion"]}
    project = Project(tmp_path).configure(name="t", data=data, model=model, **methods)
    project.run("metrics")
    (shard,), (scores,) = (list(project.results.glob(f"{stage}/*/*.npz")) for stage in ("samples", "metrics"))
    shard, scores = store.Artifact(shard), store.Artifact(scores)
    curves = next(scores[name] for name in scores if name.endswith(".curve"))
    pipeline = transformers.pipeline("image-classification", hub_folder)
    for name, target, curve in zip(shard["ids"], shard["targets"], curves, strict=True):
        best = pipeline(f"photos/{name}")[0]
        assert curve[0] == pytest.approx(best["score"], abs=1e-5) and best["label"].startswith(shard["classes"][target])


def test_a_target_may_be_a_name(hub_folder, photos):
    found = seann.explain(hub_folder, photos, ["Tabby Cat", "$goose$"], method="Saliency")
    assert [own.output for own in found] == [0, 4] and found[1].target == "$goose$"
    for target, message in (("crane", "outputs 2 and 3"), ("$gose$", r"did you mean '\$goose\$'")):
        with pytest.raises(seann.InputError, match=message):
            seann.explain(hub_folder, photos, target)


@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_an_object_brings_its_librarys_preprocessing_and_names(library, photos):
    if library == "timm":
        model = timm.create_model("test_resnet").eval()
        preprocess = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
    else:
        model = torchvision.models.shufflenet_v2_x0_5().eval()
        preprocess = torchvision.models.ShuffleNet_V2_X0_5_Weights.DEFAULT.transforms()
    (found,) = seann.explain(model, photos[0], "goldfish", method="Saliency")
    assert found.probability == pytest.approx(model(preprocess(Image.open(photos[0]))[None]).softmax(1)[0, 1].item())


@pytest.mark.parametrize(("size", "spot"), [((120, 48), (72, 12)), ((48, 120), (9, 72))])
def test_the_values_lie_over_the_picture_as_given(size, spot):
    given = Image.new("RGB", size, "grey")
    given.paste("red", (*spot, spot[0] + 6, spot[1] + 6))
    turned, exif = given.rotate(90, expand=True), Image.Exif()
    exif[0x0112] = 6
    turned.info["exif"] = exif.tobytes()
    for found in seann.explain(Redness(), [given, np.asarray(given), turned], preprocess=SMALL):
        row, column = np.unravel_index(found.values.argmax(), found.values.shape)
        assert found.values.shape == size[::-1] and 0 <= column - spot[0] < 6 and 0 <= row - spot[1] < 6
        assert found.values[0, 0] == 0 and found.without_top < 0.5 < found.without_random
        assert found.trust.startswith(f"Removing the top 5% takes class 1 from {found.probability:.2f} to ")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([transforms.Resize((20, 20))], (0, 0, 200, 100)),
        ([transforms.Resize(50), transforms.CenterCrop(40)], (60, 10, 140, 90)),
        ([transforms.Pad((0, 50)), transforms.Resize(40), transforms.Grayscale()], (0, -50, 200, 150)),
        ([transforms.functional.hflip], (200, 0, 0, 100)),
    ],
)
def test_the_frame_of_any_preprocessing_is_found(steps, expected):
    preprocess = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(0.4, 0.2)])
    assert frame_of(preprocess, (200, 100)) == pytest.approx(expected, abs=1)


def test_every_form_of_the_inputs_gives_the_same_values(photos):
    x = torch.stack([SMALL(Image.open(path)) for path in photos])
    model, labelled = (
        nn.Sequential(nn.Conv2d(3, 2, 3), nn.AdaptiveMaxPool2d(1), nn.Flatten()),
        TensorDataset(x, x[:, 0]),
    )
    expected = seann.explain(model, x, budget=16).by_feature
    pictures = [Image.open(path) for path in photos]
    for inputs in (x.numpy(), list(x), labelled, DataLoader(labelled, 1), photos, "photos", pictures):
        np.testing.assert_array_equal(seann.explain(model, inputs, budget=16, preprocess=SMALL).by_feature, expected)
    np.testing.assert_array_equal(seann.explain(model, x[1], budget=16).by_feature, expected[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preprocess": None}, "Give `preprocess`"),
        ({"preprocess": transforms.Compose([transforms.RandomHorizontalFlip(), SMALL])}, "random numbers"),
        ({"preprocess": lambda picture: SMALL(picture.rotate(30))}, "does more than scale"),
        ({"preprocess": transforms.ToTensor()}, "different sizes"),
        ({"method": "Salency"}, "did you mean 'Saliency'"),
        ({"sead": 1}, "did you mean 'seed'"),
        ({"classes": ["one"]}, "1 names"),
        ({"inputs": "absent.jpg"}, "'absent.jpg': no such file"),
        ({"inputs": []}, "no sample"),
        ({"model": "resnet81"}, "did you mean 'resnet"),
    ],
)
def test_a_mistake_is_named(photos, options, message):
    with pytest.raises(seann.InputError, match=message):
        seann.explain(**{"model": Redness(), "inputs": photos, "preprocess": SMALL} | options)


@pytest.mark.parametrize("shape", [(3, 12, 9), (1, 10, 10), (2, 40), (5, 6, 6), (1, 5, 6, 7)])
def test_a_result_is_drawn_stored_and_scored(shape, tmp_path):
    x, model = torch.randn(2, *shape), nn.Sequential(nn.Flatten(), nn.Linear(int(np.prod(shape)), 3))
    found = seann.explain(model, x, [2, 0], budget=20, classes=["<i>", "b", "$\x1b$"])
    found.save(tmp_path / "found.npz")
    again = seann.load_explanations(tmp_path / "found.npz")
    np.testing.assert_array_equal(again.values, found.values)
    assert repr(again) == repr(found) and "\x1b" not in repr(found) and "<i>" not in again._repr_html_()
    assert again.plot()._repr_png_().startswith(b"\x89PNG") and len(again[0].plot().axes) > 0
    by_hand = seann.evaluate(model, x, {"ProbedSEA": seann.ProbedSEANN(model, budget=20).attribute(x, [2, 0])}, [2, 0])
    np.testing.assert_allclose(seann.evaluate(model, x, again)["value"], by_hand["value"], rtol=1e-5)
    with pytest.raises(seann.InputError, match="explains other classes"):
        seann.evaluate(model, x, again, target=1)


def test_the_command_writes_a_picture_or_a_page_and_overwrites_nothing(hub_folder, photos, tmp_path, capsys):
    for arguments in ([photos[0]], [photos[0]], ["photos"], ["photos", "-o", "new/all.csv", "-t", "1"]):
        command("explain", *arguments, "--model", hub_folder, "--budget", 12)
    assert sorted(path.name for path in tmp_path.glob("*.*")) == ["<0>.why.png", "<0>.why2.png", "photos.why.html"]
    page = (tmp_path / "photos.why.html").read_text()
    assert page.count("<img") == 2 and "<0>" not in page and "Removing the top 5%" in capsys.readouterr().out
    assert (tmp_path / "new/all.csv").read_text().count(",<b>dog</b>,") >= 2
    for output, message in ((photos[0], "one of the inputs"), ("why.doc", "must end in")):
        with pytest.raises(SystemExit, match=message):
            command("explain", photos[0], "--model", hub_folder, "--output", output)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_decoded_bytes_are_preprocessed_as_the_picture_is(mode):
    model, pictures = timm.create_model("test_resnet"), [picture(0).convert(mode), picture(1, (30, 20)).convert(mode)]
    expected = [own.outcome for own in seann.explain(model, pictures, 0, method="Random")]
    decoded = [torch.from_numpy(np.atleast_3d(np.array(own))).movedim(-1, 0) for own in pictures]
    for given in (decoded, decoded[0], decoded[0][None], decoded[0].numpy(), np.array(pictures[0])):
        found = seann.explain(torch.nn.DataParallel(model), given, 0, method="Random")
        assert [own.outcome for own in found] == pytest.approx(expected[: len(found)], rel=1e-5)


def test_a_backbones_features_are_not_taken_for_classes(tmp_path):
    hub_model = transformers.AutoModel.from_pretrained(tiny.picture_classifier(tmp_path, "vit"))
    backbone = timm.create_model("test_resnet", num_classes=0)
    for model in (hub_model, backbone):
        with pytest.raises(seann.InputError, match="it has no head"):
            seann.explain(model, picture(0))
    assert seann.explain(backbone, picture(0), 3, method="Random", task="regression")[0].output == 3
    backbone.fc = torch.nn.Linear(backbone.num_features, 2)
    assert seann.explain(backbone, picture(0), method="Random")[0].outputs == 2
