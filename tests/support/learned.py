"""A saved model of the learned kernel, evaluated in float64 from the file's description."""

import json

import h5py
import numpy as np
import pandas as pd


class LearnedModel:
    def __init__(self, path):
        with h5py.File(path) as file:
            self.description = json.loads(file["description"][()])
            names = ("centre", "vectors", "landmarks", "coefficients")
            self.centre, vectors, self.landmarks, self.coefficients = (
                file[name][:].astype(float) for name in names
            )
        self.mean, self.scale, self.plain_size, self.bump_size, *self.mixes = vectors[
            :, : len(self.centre)
        ]
        self.terms = self.description["terms"]
        self.columns = self.description["encoder"]["columns"]

    def encode(self, frame):
        """The centred features, rounded as the program holds them, and the categories' codes."""
        values, indicators, coded, codes = [], [], [], []
        for column in self.columns:
            cells = frame[column["name"]]
            if column["type"] == "category":
                levels = column["levels"] + column["rare_levels"]
                code = pd.Categorical(cells, levels).codes
                codes.append(np.where(code < 0, len(levels), code))
                if column["coded"]:
                    coded.append(np.minimum(code, len(column["levels"])))
                    continue
                values += [code == level for level in range(len(column["levels"]))]
            else:
                values.append(scaled(cells, column.get("fenced", column)))
            indicators += [cells.isna()] if column["indicator"] else []
        rows = np.column_stack(values + indicators + coded).astype("f4") - self.centre.astype("f4")
        return rows.astype(float), codes

    def plain(self, rows):
        limit = self.description["plain_limit"]
        return ((rows - self.mean) * self.scale).clip(-limit, limit)

    def gaussian(self, rows):
        first_code = rows.shape[1] - sum(c.get("coded", 0) for c in self.columns)
        gaps = rows[:, None] - self.landmarks
        distances = (gaps[..., :first_code] ** 2).sum(2) + 2 * (gaps[..., first_code:] != 0).sum(2)
        return sum(np.exp(-distances / (2 * sigma**2)) for sigma in self.description["sigma"])

    def values(self, variable, rows, codes):
        kind, index = variable["kind"], variable["index"]
        if kind in ("feature", "category"):
            return rows[:, index] if kind == "feature" else codes[index]
        parts = self.plain(rows) if kind == "direction" else (rows - self.mean) ** 2
        return parts @ self.mixes[index]

    def factor(self, factor, rows, codes):
        """Its raw features, and a root of their prior."""
        variable = self.description["variables"][factor["variable"]]
        x, shape, parameter = (
            self.values(variable, rows, codes),
            factor["shape"],
            factor["parameter"],
        )
        identity = np.eye(variable["size"])
        if shape == "levels":
            return identity[x], identity
        if shape == "curve":
            hats = np.column_stack([np.interp(x, variable["knots"], hat) for hat in identity])
            return hats, curve_root(np.array(variable["scores"]), parameter)
        if shape == "linear":
            feature = ((x - variable["mean"]) * variable["scale"]).clip(-4, 4)
        elif shape in ("score", "sigmoid"):
            u = np.interp(x, variable["knots"], variable["scores"])
            c = u.clip(-3, 3)
            feature = u if shape == "score" else c * (27 + c**2) / (27 + 9 * c**2)
        else:
            feature = (x > parameter if "above" in shape else x == parameter) != ("not" in shape)
        return feature[:, None].astype(float), np.ones((1, 1))

    def term(self, term, rows, codes):
        if term["kind"] == "gaussian":
            gram = self.gaussian(self.landmarks) + 2e-3 * np.eye(len(self.landmarks))
            return self.gaussian(rows), np.linalg.inv(np.linalg.cholesky(gram)).T
        if term["kind"] != "product":
            z = self.plain(rows)
            raw, sizes = (
                (z, self.plain_size)
                if term["kind"] == "plain"
                else (2 / (2 + z**2), self.bump_size)
            )
            return raw, np.diag(sizes)[:, sizes > 0]
        raw, root = np.ones((len(rows), 1)), np.ones((1, 1))
        for factor in term["factors"]:
            more, its_root = self.factor(factor, rows, codes)
            raw = (raw[:, :, None] * more[:, None]).reshape(len(rows), -1)
            root = np.kron(root, its_root)
        return raw, root

    def features(self, frame):
        """φ(x) for each row, with θ and each feature's variance; the constant is left out."""
        rows, codes = self.encode(frame)
        features, theta, variances, first = [], [], [], 1
        for term in self.terms:
            raw, root = self.term(term, rows, codes)
            width = raw.shape[1]
            features.append(raw @ root)
            theta.append(np.linalg.lstsq(root, self.coefficients[first:][:width], rcond=None)[0])
            variances += [term["variance"]] * root.shape[1]
            first += width if term["kind"] == "product" else -(-width // 8) * 8
        assert first == len(self.coefficients)
        return np.hstack(features), np.concatenate(theta), np.array(variances)


def scaled(cells, scale):
    z = (cells - scale["offset"]) / scale["scale"]
    if "knee" in scale:
        inside = z.clip(scale["low"], scale["high"])
        z = inside + np.sign(z - inside) * scale["knee"] * np.log1p(abs(z - inside) / scale["knee"])
    return z.fillna(scale["fill"])


def curve_root(scores, length):
    """Pivoted Cholesky from the middle knot, until 2% of the kernel is left."""
    left = np.exp(-(((scores[:, None] - scores) / length) ** 2) / 2)
    columns, pivot = [], len(scores) // 2
    while left[pivot, pivot] > 0.02:
        columns.append(left[pivot] / np.sqrt(left[pivot, pivot]))
        left = left - np.outer(columns[-1], columns[-1])
        pivot = np.argmax(left.diagonal() >= left.diagonal().max() - 1e-9)
    return np.column_stack(columns)
