"""Encodings, marks and long integers through Python."""

import mmd_dist
import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")


def weights(train, test, **options):
    result = mmd_dist.kmm(train, test, keep_report=False, **options)
    return np.asarray(result.weights)


def frames():
    rng = np.random.default_rng(0)
    return [
        pd.DataFrame({"n": rng.normal(mean, 60, 400).astype(int), "town": ["Łódź", "Ełk"] * 200})
        for mean in (200, 240)
    ]


def test_a_file_in_a_code_page_pairs_with_a_frame():
    a, b = frames()
    a.to_csv("a.csv", index=False, encoding="cp1250")
    with pytest.raises(mmd_dist.InputError, match="encoding"):
        weights("a.csv", b)
    np.testing.assert_array_equal(weights("a.csv", b, encoding="cp1250"), weights(a, b))


def test_marks_among_a_frames_numbers_are_missing():
    a, b = (frame.assign(n=frame.n.mask(frame.index % 5 == 0)) for frame in frames())
    marked = a.assign(n=a.n.astype(object).fillna("."))
    np.testing.assert_array_equal(weights(marked, b), weights(a, b))


def test_long_integers_keep_their_shift():
    short = weights(*frames())
    assert short.std() > 0.3
    long = weights(*(frame.assign(n=frame.n + 2**62) for frame in frames()))
    np.testing.assert_allclose(long, short, rtol=0.02)


@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_texts_that_differ_stay_apart_or_are_refused(dtype):
    def table(levels, share):
        cells = [levels[row >= 400 * share] for row in range(400)]
        return pd.DataFrame({"city": pd.Series(cells, dtype=dtype)})

    for levels in ("caf\udce9", "caf\udce8"), ("a\0\0", "b"):
        weights = mmd_dist.kmm(table(levels, 0.2), table(levels, 0.7), fail_on="never").weights
        assert weights[:80].sum() / 400 == pytest.approx(0.7, abs=0.03)
    with pytest.raises(mmd_dist.InputError, match="'city': row 1 holds a zero byte"):
        mmd_dist.kmm(table(("a\0x", "a\0y"), 0.2), table(("a\0x", "a\0y"), 0.7))
