"""Pictures, folders and sample lists as users have them."""

import numpy as np
import pytest
from PIL import ExifTags, Image
from workflow import ROOT, picture

from seann import InputError
from seann.config import ImageData
from seann.data import fashion, images
from seann.data.dataset import Dataset
from seann.data.listings import Item, listing
from seann.data.pictures import View, read_mask, read_picture
from seann.data.splits import split

VIEW = View((16, 24), (0, 0, 0), (1, 1, 1))


def folder(root, *names):
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        picture(seed).save(root / name, "PNG")
    return ImageData(kind="images", path=str(root))


def listed(root, text, *names):
    folder(root, *names)
    (root / "list.csv").write_bytes(text.encode())
    return ImageData(kind="images", path=str(root / "list.csv"))


@pytest.mark.parametrize(
    ("stored", "name", "seen"),
    [
        (Image.new("L", (4, 4), 90), "a.png", (90, 90, 90)),
        (Image.new("RGB", (4, 4), (200, 10, 40)).quantize(), "a.gif", (200, 10, 40)),
        (Image.new("RGBA", (4, 4), (0, 0, 200, 0)), "a.png", (255, 255, 255)),
        (Image.new("RGBA", (4, 4), (0, 0, 0, 128)), "a.png", (127, 127, 127)),
        (Image.new("CMYK", (4, 4), (255, 0, 0, 0)), "a.jpg", (0, 255, 255)),
        (Image.new("I;16", (4, 4), 100 * 257), "a.png", (100, 100, 100)),
    ],
)
def test_every_colour_mode_gives_what_a_viewer_shows(tmp_path, stored, name, seen):
    stored.save(tmp_path / name)
    np.testing.assert_allclose(read_picture(tmp_path / name).getpixel((1, 1)), seen, atol=1)


@pytest.mark.parametrize("mask_is", ["as stored", "upright", "tagged"])
def test_an_exif_rotation_is_applied_with_the_mask_aligned(tmp_path, mask_is):
    stored, exif = Image.new("L", (6, 4)), Image.Exif()
    stored.putpixel((0, 0), 255)
    exif[ExifTags.Base.Orientation] = 6
    stored.save(tmp_path / "a.png", exif=exif)
    mask = stored.transpose(Image.Transpose.ROTATE_270) if mask_is == "upright" else stored
    mask.save(tmp_path / "m.png", **({"exif": exif} if mask_is == "tagged" else {}))
    upright = read_picture(tmp_path / "a.png")
    assert upright.size == (4, 6) and upright.getpixel((3, 0)) == (255, 255, 255)
    assert np.argwhere(np.array(read_mask(tmp_path / "m.png", tmp_path / "a.png", upright.size))).tolist() == [[0, 3]]


def test_a_mask_whose_orientation_cannot_be_told_is_refused(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    picture(0).save(tmp_path / "a.jpg", exif=exif)
    picture(1).save(tmp_path / "m.png")
    with pytest.raises(InputError, match="turned by EXIF"):
        read_mask(tmp_path / "m.png", tmp_path / "a.jpg", (24, 16))


def test_odd_names_are_samples_and_litter_is_not(tmp_path):
    names = ["cat/Y92.jpg", "cat/Y92.png", "dog/a {1} é.JPG"]
    litter = [".DS_Store", "cat/Thumbs.db", "cat/._Y92.jpg", ".ipynb_checkpoints/x.png", "dog/.ipynb_checkpoints/x.png"]
    data = folder(tmp_path, *names, *litter)
    picture(50).save(tmp_path / names[0], "GIF")
    arrays = images.prepare(data, 1, 0)
    assert (arrays["ids"].tolist(), arrays["classes"].tolist(), arrays["labels"].tolist()) == (
        names,
        ["cat", "dog"],
        [0, 0, 1],
    )


def test_folder_layouts(tmp_path):
    assert {item.label for item in listing(folder(tmp_path / "flat", "a.png", "b.png"))} == {None}
    items = listing(folder(tmp_path / "split", "train/a/1.png", "train/b/1.png", "val/a/2.png"))
    assert [(item.label, item.test) for item in items] == [("a", False), ("b", False), ("a", True)]
    with pytest.raises(InputError, match=r"stray\.png lies beside the class folders"):
        listing(folder(tmp_path / "mixed", "a/1.png", "stray.png"))
    with pytest.raises(InputError, match="pair them in a CSV"):
        listing(folder(tmp_path / "paired", "images/1.png", "masks/1.png"))


def test_a_truncated_or_huge_image_is_named(tmp_path):
    data = folder(tmp_path, "a.png", "b.png")
    (tmp_path / "b.png").write_bytes((tmp_path / "b.png").read_bytes()[:600])
    with pytest.raises(InputError, match=r"b\.png.*truncated"):
        images.prepare(data, 1, 0)
    Image.new("1", (9000, 8000)).save(tmp_path / "b.png")
    with pytest.raises(InputError, match=r"b\.png: 9000 x 8000 pixels is past the limit"):
        images.prepare(data, 1, 0)


@pytest.mark.parametrize("seed", range(4))
def test_copies_and_near_copies_stay_on_one_side(tmp_path, seed):
    for index in range(20):
        original = picture(index, (8, 8)).resize((96, 96), Image.Resampling.BICUBIC)
        (tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        stem = tmp_path / "ab"[index % 2] / f"{index:02}"
        original.save(f"{stem} original.png")
        original.save(f"{stem} copy.png")
        original.resize((70, 70)).point(lambda value: 0.8 * value).save(f"{stem} smaller.jpg", quality=60)
    arrays = images.prepare(ImageData(kind="images", path=str(tmp_path)), 0.3, seed)
    sides = arrays["test"].reshape(20, 3)
    assert (sides.all(1) == sides.any(1)).all() and (arrays["train"] == ~arrays["test"]).all()
    assert np.bincount(arrays["labels"][arrays["test"]]).tolist() == [9, 9]


def test_a_given_split_loses_the_training_twin_of_a_held_out_picture(tmp_path):
    data = listed(tmp_path, "path,split\na.png,train\nb.png,train\nc.png,test\n", "a.png", "b.png", "c.png")
    picture(2).save(tmp_path / "a.png")
    assert images.prepare(data, 1, 0)["train"].tolist() == [False, True, False]


def test_splits_are_seeded_and_stratified():
    labels = np.repeat([0, 1, 2], [50, 20, 10])
    first, again, other = (split(labels, np.arange(80), 0.2, seed) for seed in (0, 0, 1))
    assert np.bincount(labels[first]).tolist() == [10, 4, 2] and (first == again).all() and (first != other).any()


def test_boxes_are_clipped_and_a_missing_one_is_empty(tmp_path):
    data = listed(tmp_path, "path,x,y,width,height\na.png,20,-5,30,8\nb.png,,,,\n", "a.png", "b.png")
    masks = Dataset(images.prepare(data, 1, 0), str(tmp_path), VIEW).masks(np.arange(2))
    assert masks[0, :3, 20:].all() and masks.sum((1, 2)).tolist() == [12, 0]


@pytest.mark.parametrize(
    "text",
    [
        "path,label,xmin,ymin,xmax,ymax\nx/a.png,cat,1.5,2,9,8\nb.png,dog,0,0,3,3\n",
        "\ufeffMy photos\r\n\r\nPath ;LABEL;X Min;y_min;xmax;ymax;\r\n"
        "x\\a.png;cat;1,5;2;9;8;\r\n;;;;;;\r\nb.png; dog ;0;0;3;3;\r\n",
        'note\tlabel\tpath\tx\ty\tw\th\n"a, b"\tcat\t./x/a.png\t1.5\t2\t7.5\t6\n\tdog\tb.png\t0\t0\t3\t3',
    ],
)
def test_a_sample_list_as_spreadsheets_save_it(tmp_path, text):
    items = listing(listed(tmp_path, text, "x/a.png", "b.png"))
    assert items == [Item("b.png", "dog", box=(0, 0, 3, 3)), Item("x/a.png", "cat", box=(1.5, 2, 9, 8))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path\na.png\nc.png\n", "line 3: no such file"),
        ("path\na.png\na.png\n", "lines 2 and 3"),
        ("path,label\na.png,1\nb.png,\n", "line 3 has no label"),
        ("path,labels\na.png,1\n", "'labels' meant as 'label'"),
        ("path,split\na.png,dev\n", "line 2: split is 'dev'"),
        ("path,bbox\na.png,1 2 3 4\n", "not a whole box"),
        ("path,x,y,width,height\na.png,0.1,0.2,0.5,0.5\n", "in pixels"),
        ("file\na.png\n", "no column 'path'"),
    ],
)
def test_a_faulty_sample_list_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listing(listed(tmp_path, text, "a.png", "b.png"))


def test_the_cub_and_tiny_imagenet_layouts(tmp_path):
    files = {
        "images.txt": "1 017.Red/a.jpg\n2 018.Blue/b.jpg\n",
        "classes.txt": "17 017.Red\n18 018.Blue\n",
        "image_class_labels.txt": "1 17\n2 18\n",
        "bounding_boxes.txt": "1 1.0 2.0 3.0 4.0\n2 0 0 1 1\n",
        "train_test_split.txt": "1 0\n2 1\n",
        "wnids.txt": "n1\nn2\n",
        "train/n1/n1_boxes.txt": "n1_0.JPEG\t0\t2\t63\t60\n",
        "val/val_annotations.txt": "val_0.JPEG\tn1\t1\t1\t2\t2\nval_1.JPEG\tn2\t1\t1\t2\t2\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for chosen in (17, "red", "017.Red"):
        items = listing(ImageData(kind="cub", path=str(tmp_path), classes=[chosen]))
        assert items == [Item("images/017.Red/a.jpg", "017.Red", None, (1, 2, 4, 6), True)]
    assert listing(ImageData(kind="tiny_imagenet", path=str(tmp_path))) == [
        Item("train/n1/images/n1_0.JPEG", "n1", None, (0, 2, 64, 61), False),
        Item("val/images/val_0.JPEG", "n1", None, (1, 1, 3, 3), True),
    ]


def test_the_shipped_subset_is_small_and_stratified():
    arrays = fashion.prepare(str(ROOT / "resources/fashion_mnist"))
    assert np.bincount(arrays["labels"][arrays["test"]]).tolist() == [100] * 10
    assert np.bincount(arrays["labels"][arrays["train"]]).tolist() == [1100] * 10
    assert sum(path.stat().st_size for path in (ROOT / "resources/fashion_mnist").glob("*.gz")) < 6e6


def test_a_download_is_checked_against_its_checksum(monkeypatch):
    import gzip
    import hashlib

    name, mirror = "t10k-labels-idx1-ubyte", ROOT / "resources/fashion_mnist"
    with pytest.raises(InputError, match="checksum"):
        fashion.download(name, mirror.as_uri())
    content = (mirror / f"{name}.gz").read_bytes()
    monkeypatch.setitem(fashion.SHA256, name, hashlib.sha256(gzip.decompress(content)).hexdigest())
    assert fashion.download(name, mirror.as_uri()) == content
