"""Labeled tables as people really export them, each made from a clean one."""

import numpy as np
import pandas as pd


def visits(table, seed=0, each=4):
    """Near-copies of each row, with a column that names their customer."""
    rows = table.assign(customer=[f"k{n}" for n in range(len(table))])
    rows = rows.loc[rows.index.repeat(each)].reset_index(drop=True)
    noise = np.random.default_rng(seed).normal(0, 0.03, (2, len(rows)))
    return rows.assign(usage=rows["usage"] + noise[0], amount=(rows["amount"] + noise[1]).round(2))


def balanced(table, seed=0):
    """Positives drawn again until they are as many as the negatives."""
    positives = table[table["churn"] == 1]
    more = positives.sample(len(table) - 2 * len(positives), replace=True, random_state=seed)
    return pd.concat([table, more], ignore_index=True)


def riskiest(table, count, seed=0):
    """The rows that a decent model would flag."""
    noise = np.random.default_rng(seed).normal(0, 0.5, len(table))
    risk = 1.8 * table["usage"] + (table["plan"] == "basic") + noise
    return table.loc[risk.nlargest(count).index].sample(frac=1, random_state=seed)
