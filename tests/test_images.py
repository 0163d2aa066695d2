"""Pictures, folders and sample lists as users have them."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from workflow import ROOT, picture

from seann import InputError
from seann.modalities.image import ImageData, fashion
from seann.modalities.image import checking as images
from seann.modalities.image.cropping import Cropping
from seann.modalities.image.folders import Item
from seann.modalities.image.listings import listing
from seann.modalities.image.pictures import read_mask, read_picture
from seann.modalities.image.reader import reader_of
from seann.reading.splits import split
from seann.reading.survey import Survey

CROPPING = Cropping((16, 24), (0, 0, 0), (1, 1, 1))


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
    masks = reader_of(data).open(images.prepare(data, 1, 0), vars(CROPPING)).masks(np.arange(2))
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
        ("path,split\na.png,b\n", "line 2: split is 'b'.*`splits`"),
        ("path\nc.png\na.png\nd.png\n", "line 2: no such file.*\nline 4: no such file"),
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


def surveyed(data, share=0.5):
    survey = Survey()
    arrays = images.prepare(data, share, 0, survey)
    return arrays, survey.of(arrays)


def pets(*folders):
    return [f"{place}/{name}/{index}.png" for place in folders for name in ("cat", "dog") for index in range(2)]


@pytest.mark.parametrize(
    ("names", "options", "held_out", "left_out"),
    [
        (pets("seg_train", "seg_test"), {}, "seg_test", 0),
        (pets("train", "dev"), {}, "dev", 0),
        (pets("TrainingSet", "Hold-out data"), {}, "Hold-out data", 0),
        (pets("archive/pets/train", "archive/pets/val"), {}, "archive/pets/val", 0),
        ([*pets("seg_train/seg_train", "seg_test/seg_test"), "seg_pred/seg_pred/1.png"], {}, "seg_test", 1),
        (pets("2023", "2024"), {"splits": {2023: "train", 2024: "test"}}, "2024", 0),
        (
            [f"{name}/{side}/{i}.png" for name in ("cat", "dog") for side in ("train", "test") for i in "12"],
            {},
            "/test/",
            0,
        ),
        (pets("wrapper"), {}, None, 0),
        ([*pets("train"), "test/1.png", "test/2.png"], {}, None, 2),
        ([f"{name}/{place}/1.png" for name in ("cat", "dog") for place in ("in", "out")], {"splits": {}}, None, 0),
    ],
)
def test_splits_never_become_classes(tmp_path, names, options, held_out, left_out):
    folder(tmp_path, *names)
    arrays, read = surveyed(ImageData(kind="images", path=str(tmp_path), **options))
    assert list(read["classes"]) == ["cat", "dog"] and sum(read["left_out"].values()) == left_out
    assert all(
        f"{read_as}/" in name for name, read_as in zip(arrays["ids"], arrays["classes"][arrays["labels"]], strict=True)
    )
    assert arrays["test"].mean() == 0.5 and all(held_out in name for name in arrays["ids"][arrays["test"]] if held_out)


@pytest.mark.parametrize(
    "names", [pets("a", "b"), pets("train", "extra"), [*pets("a"), "b/cat/1.png"], ["fold1/1.png", "fold2/1.png"]]
)
def test_folders_that_may_be_splits_are_named(tmp_path, names):
    with pytest.raises(InputError, match=r"splits or classes.*`splits: "):
        listing(folder(tmp_path, *names))


def test_a_train_may_be_a_vehicle_and_flat_splits_have_no_labels(tmp_path):
    assert [item.label for item in listing(folder(tmp_path / "a", "bus/1.png", "train/1.png"))] == ["bus", "train"]
    assert listing(folder(tmp_path / "b", "dev/1.png", "train/1.png")) == [
        Item("dev/1.png", test=True),
        Item("train/1.png", test=False),
    ]


def test_a_class_in_two_letter_cases_is_one_and_a_code_is_asked_about(tmp_path):
    read = surveyed(folder(tmp_path / "a", *pets("train"), "test/Cat/1.png"))[1]
    assert read["classes"] == {"cat": 3, "dog": 2} and read["notes"] == ["classes: merged 'Cat' into 'cat'"]
    data = listed(tmp_path / "b", "path,label\n1.png,a\n2.png,A\n", "1.png", "2.png")
    with pytest.raises(InputError, match="are 'a', 'A' one class"):
        surveyed(data, 1)
    assert surveyed(data.model_copy(update={"classes": ["a", "A"]}), 1)[1]["classes"] == {"A": 1, "a": 1}


def test_other_formats_are_read_and_every_unreadable_file_is_named(tmp_path):
    data = folder(tmp_path, "cat/1.png", "cat/no suffix", "dog/1.png")
    for index, name in enumerate(["fox/1.jp2", "fox/2.HEIC", "fox/3.avif"]):
        (tmp_path / "fox").mkdir(exist_ok=True)
        picture(20 + index).save(tmp_path / name)
    for name in ("cat/1.txt", "LICENSE", "paper.pdf"):
        (tmp_path / name).write_text("words")
    read = surveyed(data, 1)[1]
    assert read["classes"] == {"cat": 2, "dog": 1, "fox": 3} and "skipped 3 file(s)" in read["notes"][0]
    (tmp_path / "owl").mkdir()
    broken = ["cat/empty.jpg", "dog/cut.png", "dog/drawing.jpg", "owl/scan.dicom"]
    contents = [
        b"",
        (tmp_path / "dog/1.png").read_bytes()[:600],
        b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
        b"DICM",
    ]
    for name, content in zip(broken, contents, strict=True):
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="(?s)4 files can't be read.*" + ".*".join(broken)):
        surveyed(data)


def test_a_phones_photo_is_upright(tmp_path):
    stored, exif = Image.new("RGB", (64, 32), "red"), Image.Exif()
    stored.paste("blue", (0, 0, 32, 32))
    exif[ExifTags.Base.Orientation] = 6
    stored.save(tmp_path / "a.heic", exif=exif.tobytes(), quality=95)
    upright = read_picture(tmp_path / "a.heic")
    assert upright.size == (32, 64)
    np.testing.assert_allclose(
        [upright.getpixel((16, 8)), upright.getpixel((16, 56))], [(0, 0, 255), (255, 0, 0)], atol=8
    )


def test_a_colour_profile_is_applied(tmp_path):
    """sRGB's own profile with its red and blue primaries swapped, so that the right colours are known."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for index, (own, seen) in enumerate(
        [(swapped, (30, 90, 200)), (profile, (200, 90, 30)), (b"broken", (200, 90, 30))]
    ):
        for mode in ("RGB", "RGBA", "P"):
            stored = Image.new("RGB", (4, 4), (200, 90, 30)).convert(mode, palette=Image.Palette.ADAPTIVE)
            stored.save(tmp_path / f"{index}.png", icc_profile=own)
            np.testing.assert_allclose(read_picture(tmp_path / f"{index}.png").getpixel((1, 1)), seen, atol=1)


def test_twelve_bits_in_sixteen_are_scaled_alike_in_every_picture(tmp_path):
    for name, value in (("bright.tif", 4095), ("dark.tif", 803)):
        Image.fromarray(np.full((16, 24), value, np.uint16)).save(tmp_path / name)
    data = ImageData(kind="images", path=str(tmp_path))
    for bits, expected in ((None, [255, 50]), (16, [16, 3])):
        arrays = images.prepare(data.model_copy(update={"bits": bits}), 1, 0)
        assert reader_of(data).open(arrays, vars(CROPPING)).raw(np.arange(2))[:, 0, 0, 0].tolist() == expected


def test_bands_and_twelve_bit_colour_are_refused(tmp_path):
    import tifffile

    pages = [picture(seed).convert("L") for seed in range(6)]
    pages[0].save(tmp_path / "pages.tif", save_all=True, append_images=pages[1:])
    tifffile.imwrite(
        tmp_path / "nir.tif", np.ones((8, 8, 4), np.uint8), photometric="rgb", extrasamples=["unspecified"]
    )
    tifffile.imwrite(tmp_path / "dark.tif", np.full((8, 8, 3), 4000, np.uint16), photometric="rgb")
    for name, message in (("pages", "6 pages"), ("nir", "4 bands"), ("dark", "would be black")):
        with pytest.raises(InputError, match=message):
            read_picture(tmp_path / f"{name}.tif")
    pages[0].save(tmp_path / "preview.tif", save_all=True, append_images=[pages[0].reduce(2)])
    assert read_picture(tmp_path / "preview.tif").size == (24, 16)


@pytest.mark.parametrize(
    ("palette", "inside"), [([255] * 3 + [0] * 3, 0), ([0] * 3 + [128, 0, 0], 1), ([68, 1, 84, 253, 231, 37], 1)]
)
def test_a_palette_mask_is_read_by_its_colours(tmp_path, palette, inside):
    mask = Image.new("P", (24, 16), 1 - inside)
    mask.putpalette(palette)
    mask.paste(inside, (0, 0, 6, 6))
    mask.save(tmp_path / "m.png")
    picture(0).save(tmp_path / "a.png")
    assert np.array(read_mask(tmp_path / "m.png", tmp_path / "a.png", (24, 16))).sum() == 36


def test_a_mask_without_a_background_is_refused(tmp_path):
    picture(0).convert("L").point(lambda value: 1 + value % 3).save(tmp_path / "m.png")
    with pytest.raises(InputError, match="none is 0"):
        read_mask(tmp_path / "m.png", tmp_path / "m.png", (24, 16))


@pytest.mark.slow
def test_fashion_mnist_as_a_folder_loses_only_planted_copies(tmp_path):
    arrays = fashion.prepare(str(ROOT / "resources/fashion_mnist"))
    for index, (pixels, label, test) in enumerate(
        zip(*(arrays[name] for name in ("pixels", "labels", "test")), strict=True)
    ):
        (place := tmp_path / ("test" if test else "train") / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(place / f"{index}.bmp")
    original, place = Image.fromarray(arrays["pixels"][4]), tmp_path / "train" / str(arrays["labels"][4])
    original.save(place / "same.png")
    original.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(place / "mirrored.png")
    original.point(lambda value: 0.7 * value).save(place / "darker.jpg", quality=90)
    found, read = surveyed(ImageData(kind="images", path=str(tmp_path)))
    lost = [name.rpartition("/")[2] for name in found["ids"][~found["train"] & ~found["test"]]]
    assert {"same.png", "mirrored.png", "darker.jpg"} <= set(lost) and len(lost) < 15
    assert read["left_out"] == {"a copy of a held-out picture": len(lost)}


def test_another_colour_or_a_mirror_image_under_another_label_is_no_copy(tmp_path):
    shape = picture(0, (8, 8)).convert("L").resize((64, 64), Image.Resampling.BICUBIC)
    black = Image.new("L", shape.size)
    pictures = {"test/a": [shape, black, black], "train/a": [black, black, shape]}
    pictures["train/b"] = [band.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for band in pictures["test/a"]]
    for name, bands in pictures.items():
        (tmp_path / name).mkdir(parents=True)
        Image.merge("RGB", bands).save(tmp_path / name / "1.png")
    assert surveyed(ImageData(kind="images", path=str(tmp_path)))[1]["left_out"] == {}
