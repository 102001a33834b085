"""What the commands return. Apart from the rows' own values, all is a view of the summary."""

import html
from typing import Any

import pandas as pd

from mmd_dist._call import Outcome


def _named_rows(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.json_normalize(rows, sep="_")
    frame.index = pd.Index([row["name"] for row in rows], dtype=object)
    return frame


class Result:
    """The result of any command. In a notebook, it shows its report.

    Attributes:
        summary: What the program prints with --json.
        report: The page that --report writes, or None after `keep_report=False` or a dry run.
    """

    def __init__(self, summary: dict[str, Any], report: str | None) -> None:
        self.summary = summary
        self.report = report

    @property
    def verdict(self) -> dict[str, Any] | None:
        """The `grade` (good, caution or poor), a `headline`, and the `checks` behind them."""
        return self.summary.get("verdict")

    @property
    def balance(self) -> pd.DataFrame:
        """A row for each column of the tables, the most shifted first."""
        return _named_rows(self.summary.get("columns", []))

    def _facts(self) -> list[str]:
        return [] if self.verdict is None else [self.verdict["grade"], self.verdict["headline"]]

    def __repr__(self) -> str:
        return f"<{': '.join([type(self).__name__, *self._facts()])}>"

    def _repr_html_(self) -> str | None:
        """A frame keeps the page's styles and the notebook's apart."""
        if self.report is None:
            return None
        return (
            f'<iframe srcdoc="{html.escape(self.report)}" sandbox="" title="mmd_dist report" '
            'style="width:100%;height:720px;border:0;resize:vertical"></iframe>'
        )


class KmmResult(Result):
    """Weights, and what they are worth.

    Attributes:
        weights: One for each row, in the caller's order: a Series with the table's index if it came
            from pandas, and otherwise an array. None after a dry run.
        group_weights: Likewise each row's weight within its group of `by`; otherwise None.
        first_row: With `comm`, the place of this rank's first row in the whole table.
    """

    def __init__(self, outcome: Outcome, index: pd.Index | None) -> None:
        super().__init__(outcome.summary, outcome.report)
        self.first_row = outcome.first_row
        rows = outcome.rows(float)
        self.weights: Any = None if rows is None else with_index(rows[:, 0], index, "weight")
        self.group_weights: Any = None
        if rows is not None and outcome.width == 2:
            self.group_weights = with_index(rows[:, 1], index, "group_weight")

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for each `outcome` or level: unweighted, estimate, se, low and high."""
        return _named_rows(self.summary.get("estimates", []))

    @property
    def arms(self) -> pd.DataFrame:
        """Under `treatment`, a row for each outcome and `arm`: what the target would have there."""
        return _named_rows(self.summary.get("arms", []))

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each group of `by`. Its `verdict` is the grade, beside the `headline`."""
        rows = [
            group | {"verdict": group["verdict"]["grade"], "headline": group["verdict"]["headline"]}
            for group in self.summary.get("groups", [])
        ]
        first = ["name", "n_train", "n_test", "ess", "verdict", "headline", "estimates"]
        columns = dict.fromkeys([*first, *(key for row in rows for key in row)])
        index = pd.Index([row["name"] for row in rows], dtype=object)
        return pd.DataFrame(rows, index, list(columns))

    @property
    def group_estimates(self) -> pd.DataFrame:
        """As `estimates`, with a row for each `group` and outcome."""
        return _named_rows(
            [
                {"group": group["name"], **estimate}
                for group in self.summary.get("groups", [])
                for estimate in group["estimates"]
            ]
        )


class MonitorResult(Result):
    """What changed, and how well the model is doing, in each window."""

    @property
    def windows(self) -> pd.DataFrame:
        """A row for each window, in order. Its `metrics` also stand as `auc_low` and the like."""
        rows = [
            window
            | {
                f"{metric}_{field}": band.get(field)
                for metric, band in window["metrics"].items()
                for field in ("forecast", "low", "high", "realised")
            }
            for window in self.summary["windows"]
        ]
        frame = pd.DataFrame(rows, pd.Index([row["name"] for row in rows], dtype=object))
        numbers = ["p_value", *frame.columns[len(self.summary["windows"][0]) :]]
        return frame.astype(dict.fromkeys(numbers, float))


def with_index(values: Any, index: pd.Index | None, name: str) -> Any:
    return values if index is None else pd.Series(values, index=index, name=name, copy=False)
