"""What a user would type in place of kmm. Each function takes the two tables as matrices."""

import lightgbm
import numpy as np
from lightgbm_odds import SETTINGS
from peer_weights import odds
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold


def logistic_odds(train, test):
    return odds(LogisticRegression(max_iter=300), train, test, folds=0)


def boosted_odds(train, test):
    """Shallow, stopped early and cross-fitted: far better weights than scikit-learn's defaults."""
    trees = HistGradientBoostingClassifier(
        max_depth=3, max_iter=300, early_stopping=True, random_state=0
    )
    return odds(trees, train, test, folds=5)


def lightgbm_odds(train, test):
    """Shallow and cross-fitted too, with as many trees as are best over all five folds."""
    rows, is_test = np.vstack([train, test]), np.repeat([0, 1], [len(train), len(test)])
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(rows, is_test))
    settings = SETTINGS | {"num_leaves": 8, "learning_rate": 0.05}
    stop = [lightgbm.early_stopping(20, verbose=False)]
    data = lightgbm.Dataset(rows, is_test)
    fits = lightgbm.cv(settings, data, 2000, folds, callbacks=stop, return_cvbooster=True)[
        "cvbooster"
    ]
    scores = np.empty(len(rows))
    for trees, (_, aside) in zip(fits.boosters, folds, strict=True):
        scores[aside] = trees.predict(
            rows[aside], num_iteration=fits.best_iteration, raw_score=True
        )
    return len(train) * softmax(scores[: len(train)])


def entropy_balancing(train, test):
    """Matches every mean. A slight penalty keeps the dual finite where that is impossible."""
    gaps, penalty = train - test.mean(0), 0.1 / len(train)

    def dual(theta):
        exponents = gaps @ theta
        value = logsumexp(exponents) + penalty * theta @ theta / 2
        return value, softmax(exponents) @ gaps + penalty * theta

    theta = minimize(dual, np.zeros(gaps.shape[1]), jac=True, method="L-BFGS-B").x
    return len(train) * softmax(gaps @ theta)


RIVALS = {
    "Logistic odds": logistic_odds,
    "Boosted odds": boosted_odds,
    "LightGBM odds": lightgbm_odds,
    "Entropy balancing": entropy_balancing,
}
