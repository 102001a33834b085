"""What a user would type in place of kmm. Each function takes the two tables as matrices."""

import numpy as np
from peer_weights import odds
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression


def logistic_odds(train, test):
    return odds(LogisticRegression(max_iter=300), train, test, folds=0)


def boosted_odds(train, test):
    """Shallow, stopped early and cross-fitted: far better weights than scikit-learn's defaults."""
    trees = HistGradientBoostingClassifier(
        max_depth=3, max_iter=300, early_stopping=True, random_state=0
    )
    return odds(trees, train, test, folds=5)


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
    "Entropy balancing": entropy_balancing,
}
