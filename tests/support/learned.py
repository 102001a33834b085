"""A saved model of the learned kernel, evaluated in float64 from the file's description."""

import json

import h5py
import numpy as np
import pandas as pd


class Ensemble:
    """The grids, trees and network. A file of version 1 has none."""

    def __init__(self, file, description):
        prefixes = ("bin_", "leaf_", "grid_", "network_")
        self.arrays = {name: file[name][:] for name in file if name.startswith(prefixes)}
        self.factor = description.get("ensemble_factor", 0)
        self.columns = description["encoder"]["columns"]

    def rows(self, *names):
        return zip(*(self.arrays.get(name, []) for name in names), strict=True)

    def bins(self, frame):
        found = []
        for (source, is_category, count), edges in self.rows("bin_columns", "bin_edges"):
            cells, edges = cells_of(frame, self.columns[source]), edges[:count]
            bins = np.searchsorted(edges, cells)
            if is_category:
                bins[~np.isin(cells, edges)] = count
            found.append(np.where(np.isnan(cells), count + 1, bins))
        return found

    def grids(self, bins):
        """Each one's column names, and its values."""
        for (a, b, _, width, first), cells in self.rows("grid_shapes", "grid_cells"):
            names = {self.columns[self.arrays["bin_columns"][c, 0]]["name"] for c in (a, b)}
            cells = cells.astype(int)
            places = first + cells[bins[a]] * width + cells[256 + bins[b]]
            yield names, self.arrays["grid_values"][places, 0].astype(float)

    def trees(self, bins):
        total = first = 0
        splits = self.arrays.get("leaf_splits", [])
        while first < len(splits):
            size, leaves = -splits[first, 0], np.zeros(len(bins[0]), int)
            for leaf in range(1, size):
                parent, column = splits[first + leaf]
                taken = np.unpackbits(self.arrays["leaf_bins"][first + leaf], bitorder="little")
                leaves[(leaves == parent) & (taken[bins[column]] == 1)] = leaf
            total += self.arrays["leaf_values"][first + leaves, 0].astype(float)
            first += size
        return total

    def network(self, bins):
        inputs = [
            values[bins[c]] for (c,), values in self.rows("network_columns", "network_inputs")
        ]
        if not inputs:
            return 0
        (output,), second, third, first = np.split(self.arrays["network_weights"], [1, 65, 129])
        units = np.column_stack(inputs).astype(float)
        for weights in (first, second, third):
            z = units @ weights
            t = (z / 2).clip(-1, 1)
            units = np.minimum(z * (2 + 3 * t - t**3) / 4, 8)
            units[:, -1] = 1
        return (units @ output).clip(-60, 60)

    def scores(self, frame):
        bins = self.bins(frame)
        grids = sum(values for _, values in self.grids(bins))
        return self.factor * (grids + self.trees(bins) + self.network(bins))


class LearnedModel:
    def __init__(self, path):
        with h5py.File(path) as file:
            self.description = json.loads(file["description"][()])
            names = ("centre", "vectors", "landmarks", "coefficients")
            self.centre, vectors, self.landmarks, self.coefficients = (
                file[name][:].astype(float) for name in names
            )
            self.ensemble = Ensemble(file, self.description)
        self.mean, self.scale, self.plain_size, self.bump_size, *self.mixes = vectors[
            :, : len(self.centre)
        ]
        self.terms = self.description["terms"]
        self.columns = self.description["encoder"]["columns"]

    def encode(self, frame):
        """The centred features, rounded as the program holds them, and the categories' codes."""
        values, indicators, coded, codes = [], [], [], []
        for column in self.columns:
            cells, is_missing = frame[column["name"]], np.isnan(cells_of(frame, column))
            if column["type"] == "category":
                levels = column["levels"] + column["rare_levels"]
                code = pd.Categorical(cells, levels).codes
                codes.append(np.where(code < 0, len(levels), code))
                if column.get("coded"):
                    coded.append(np.minimum(code, len(column["levels"])))
                    continue
                values += [code == level for level in range(len(column["levels"]))]
            else:
                values.append(filled(cells, column.get("fenced", column)))
            indicators += [is_missing] if column["indicator"] else []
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

    def weights(self, frame):
        features, theta, _ = self.features(frame)
        scores = self.coefficients[0] + features @ theta + self.ensemble.scores(frame)
        return np.minimum(np.exp(scores), self.description["bound"])


def cells_of(frame, column):
    cells = frame[column["name"]]
    if column["type"] != "category":
        return scaled(cells, column.get("fenced", column)).to_numpy("f4")
    codes = pd.Categorical(cells, column["levels"] + column["rare_levels"]).codes
    return np.where(codes < 0, np.nan, codes)


def filled(cells, scale):
    return scaled(cells, scale).fillna(scale["fill"])


def scaled(cells, scale):
    if cells.dtype.kind == "M":
        cells = (cells - pd.Timestamp(0)).dt.total_seconds()
    z = (cells - scale["offset"]) / scale["scale"]
    if "knee" in scale:
        inside = z.clip(scale["low"], scale["high"])
        z = inside + np.sign(z - inside) * scale["knee"] * np.log1p(abs(z - inside) / scale["knee"])
    return z


def curve_root(scores, length):
    """Pivoted Cholesky from the middle knot, until 2% of the kernel is left."""
    left = np.exp(-(((scores[:, None] - scores) / length) ** 2) / 2)
    columns, pivot = [], len(scores) // 2
    while left[pivot, pivot] > 0.02:
        columns.append(left[pivot] / np.sqrt(left[pivot, pivot]))
        left = left - np.outer(columns[-1], columns[-1])
        pivot = np.argmax(left.diagonal() >= left.diagonal().max() - 1e-9)
    return np.column_stack(columns)
