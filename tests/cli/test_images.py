"""train, predict and mask on generated images."""

import gzip
import struct
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import ROOT, refusal, run, summary

SIDE = 8
BRIEF = ["--steps", 4, "--batch", 8, "--task", "classification"]


def patches(count, seed):
    """The class shows plainly in the lower half, and faintly in the upper one."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, count)
    images = random.uniform(0.2, 0.4, (count, SIDE, SIDE))
    for label in range(3):
        images[labels == label, 1:3, 1 + 2 * label : 3 + 2 * label] += 0.15
        images[labels == label, 4:] += 0.3 * label
    return images.astype(np.float32), labels


def save(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return [
        *("--train", folder / "train.npy", "--test", folder / "test.npy"),
        *("--target", folder / "labels.npy"),
    ]


def occluded_patches(folder, fill=np.nan):
    (train, labels), (test, test_labels) = patches(600, 0), patches(200, 1)
    train[0, 0, 0] = 0
    test[:, 4:] = fill
    return save(folder, train=train, labels=labels, test=test, test_labels=test_labels)


def colour_images(folder):
    random = np.random.default_rng(0)
    train, test = random.random((2, 40, 5, 7, 3))
    test[::2, :, 4:] = np.nan
    return save(folder, train=train, labels=np.arange(40) % 3, test=test)


def probabilities(model, data, ranks=1):
    out = model.with_suffix(".csv")
    run("predict", "--model", model, "--data", data, "--out", out, ranks=ranks)
    return pd.read_csv(out).filter(like="p_").to_numpy()


def masked_images(inputs, folder, shape, *flags):
    out = folder / "masked.csv"
    run("mask", *inputs, "--copies", 1, "--out", out, *flags)
    return pd.read_csv(out).drop(columns="source_row").to_numpy().reshape(-1, *shape)


@pytest.mark.parametrize("fill", [np.nan, 0], ids=["missing", "black"])
def test_masking_helps(tmp_path, fill):
    inputs, model = occluded_patches(tmp_path, fill), tmp_path / "model.h5"

    def accuracy(*flags):
        summary("train", *inputs, "--steps", 300, "--batch", 32, "--out", model, *flags)
        data = ["--data", tmp_path / "test.npy", "--target", tmp_path / "test_labels.npy"]
        return summary("predict", "--model", model, *data)["metrics"]["accuracy"]

    assert accuracy("--method", "baseline") < 0.6
    assert accuracy("--method", "mask", "--masker-steps", 100) > 0.9


@pytest.mark.parametrize(
    "flags",
    [
        *(["--method", method] for method in ["baseline", "weighted", "repr", "dan", "jan"]),
        *(["--method", method, "--masker-steps", 3] for method in ["mask", "hybrid"]),
        *(["--masker", masker] for masker in ["erase", "sampled"]),
        ["--arch", "mlp", "--masker-steps", 3],
    ],
    ids=lambda flags: flags[1],
)
def test_colour_images_of_odd_size_give_one_model_on_any_ranks(tmp_path, flags):
    inputs, model = colour_images(tmp_path), tmp_path / "model.h5"
    results = []
    for ranks in [1, 3]:
        settings = summary("train", *inputs, *BRIEF, *flags, "--out", model, ranks=ranks)[
            "settings"
        ]
        results.append(probabilities(model, tmp_path / "test.npy"))
    assert settings["image"] == [5, 7, 3]
    assert settings["arch"] == ("mlp" if "mlp" in flags else "cnn")
    assert results[0].shape == (40, 3)
    np.testing.assert_allclose(results[0], results[1], atol=1e-3)


def write_idx(path, array):
    header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes()))
    return path


def test_every_format_gives_the_same_model(tmp_path):
    images, labels = patches(30, 0)
    images = (200 * images).astype(np.uint8)
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file["images"], file["labels"] = images[..., None], labels
    flat = pd.DataFrame(images.reshape(30, -1)).add_prefix("pixel")
    flat.insert(0, "kind", labels)
    flat.to_csv(tmp_path / "flat.csv", index=False)
    flat["kind"].to_csv(tmp_path / "labels.csv")
    idx = write_idx(tmp_path / "images.gz", images)
    results = []
    for data, target, *flags in [
        (idx, write_idx(tmp_path / "labels.gz", labels)),
        (f"{tmp_path}/all.h5:/images", f"{tmp_path}/all.h5:/labels"),
        (tmp_path / "flat.csv", "kind", "--image", "8x8"),
        (idx, tmp_path / "labels.csv"),
    ]:
        inputs = ["--train", data, "--test", data, "--target", target, *flags]
        run("train", *inputs, *BRIEF, "--method", "baseline", "--out", tmp_path / "model.h5")
        results.append(probabilities(tmp_path / "model.h5", data))
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])


def test_a_missing_pixel_is_black_and_no_pixel_is_taken_for_the_label(tmp_path):
    inputs, model = occluded_patches(tmp_path), tmp_path / "model.h5"
    run("train", *inputs, *BRIEF, "--method", "baseline", "--out", model)
    np.save(tmp_path / "black.npy", np.nan_to_num(np.load(tmp_path / "test.npy")))
    np.testing.assert_array_equal(
        probabilities(model, tmp_path / "test.npy"), probabilities(model, tmp_path / "black.npy", 3)
    )
    data = ["--data", tmp_path / "black.npy", "--out", tmp_path / "out.csv"]
    assert "metrics" not in summary("predict", "--model", model, *data)


def test_mask_hides_whole_pixels_and_keeps_the_others(tmp_path):
    masked = masked_images(colour_images(tmp_path), tmp_path, (5, 7, 3), "--steps", 3)
    hidden = np.isnan(masked)
    assert 0.05 < hidden.mean() < 0.5
    assert (hidden == hidden[..., :1]).all()
    np.testing.assert_allclose(masked[~hidden], np.load(tmp_path / "train.npy")[~hidden])


@pytest.mark.parametrize(("area", "least", "most"), [("0.4", 0.4, 0.4), ("0,0.8", 0, 0.8)])
def test_erasing_hides_one_rectangle_of_the_given_area(tmp_path, area, least, most):
    images = np.random.default_rng(0).random((200, 20, 30))
    inputs = save(tmp_path, train=images, test=images, labels=np.arange(200) % 2)
    flags = ["--masker", "erase", "--erase-area", area]
    hidden = np.isnan(masked_images(inputs, tmp_path, (20, 30), *flags))
    assert (hidden == hidden.any(2, keepdims=True) & hidden.any(1, keepdims=True)).all()
    assert hidden.any(0).all()
    shares = hidden.mean((1, 2))
    assert [shares.min(), shares.max()] == pytest.approx([least, most], abs=0.04)


def test_shapes_and_labels_that_do_not_fit_are_refused(tmp_path):
    images, labels = patches(30, 0)
    save(
        tmp_path,
        images=images,
        labels=labels,
        flat=images.reshape(30, -1),
        wide=images.reshape(30, 4, 16),
        large=np.ones((30, 9, 9)),
        small=np.ones((30, 7, 7)),
        first=np.ones((30, 3, 8, 8)),
        few=labels[:29],
    )
    model = tmp_path / "model.h5"

    def command(train, test, *flags, target="labels"):
        files = {"--train": train, "--test": test, "--target": target}
        named = [word for flag, name in files.items() for word in (flag, tmp_path / f"{name}.npy")]
        return ["train", *named, *BRIEF, "--method", "mask", "--out", model, *flags]

    for cause, arguments in {
        "7x7 has 49 values, but": command("flat", "flat", "--image", "7x7"),
        "images of 8x8, but --image says 4x16": command("images", "images", "--image", "4x16"),
        "images of 4x16, but the training images are 8x8": command("images", "wide"),
        "channels first": command("first", "first"),
        "not '8x'": command("flat", "flat", "--image", "8x"),
        "not '0x8'": command("flat", "flat", "--image", "0x8"),
        "scale the images down": command("flat", "flat", "--image", "99999999999x2"),
        "use every pixel": command("images", "images", "--drop", "3"),
        "--arch cnn needs images": command("flat", "flat", "--arch", "cnn"),
        "--masker erase needs images": command("flat", "flat", "--masker", "erase"),
        "--hidden has no effect": command("images", "images", "--hidden", "4"),
        "--erase-area has no effect": command("images", "images", "--erase-area", "0.1"),
        "has 29 labels, but": command("images", "images", target="few"),
        "has 64 columns": command("images", "images", target="flat"),
        "absent.npy": command("images", "images", target="absent"),
    }.items():
        assert cause in refusal(*arguments)
    assert "29 labels" in refusal(*command("images", "images", target="few"), ranks=3)
    assert not model.exists()

    run(*command("images", "images", "--masker-steps", 1))
    for name in ["wide", "large", "small"]:
        data = ["--data", tmp_path / f"{name}.npy", "--out", tmp_path / "out.csv"]
        assert "the model was trained on 8x8" in refusal("predict", "--model", model, *data)


def test_the_model_cannot_replace_the_labels(tmp_path):
    inputs = colour_images(tmp_path)[:4]
    labels = tmp_path / "labels.h5"
    with h5py.File(labels, "w") as file:
        file["y"] = np.arange(40) % 3
    message = refusal("train", *inputs, *BRIEF, "--target", f"{labels}:/y", "--out", labels)
    assert "would overwrite" in message


def test_the_mnist_script_occludes_by_class(tmp_path):
    for part in ["train", "t10k"]:
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", np.full((10, 28, 28), 9))
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", np.arange(10))
    script = [sys.executable, ROOT / "datasets" / "mnist_occlusion.py"]
    flags = subprocess.check_output([*script, tmp_path, "--out", tmp_path], text=True).split()
    expected = np.full((10, 28, 28), 9.0)
    expected[[1, 4, 5, 7], 16:] = expected[[0, 2, 3, 6, 8, 9], :, 16:] = np.nan
    with h5py.File(tmp_path / "mnist.h5") as file:
        np.testing.assert_array_equal(file["test"], expected)
        np.testing.assert_array_equal(file["golden"], expected)
    run("train", *flags, *BRIEF, "--method", "baseline", "--out", tmp_path / "model.h5")
