import numpy as np
import pandas as pd

from fbetacut.core.base.lightgbm import lgb
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.learners.boosting import _Cells
from fbetacut.core.learners.scaling import fit_scaling


def test_rows_that_are_read_in_batches_grow_the_trees_of_the_whole_matrix():
    random = np.random.default_rng(0)
    numbers = np.where(random.random((900, 3)) < 0.1, np.nan, random.normal(size=(900, 3)))
    frame = pd.DataFrame(numbers, columns=[*"abc"]).assign(kind=random.choice([*"uvw"], 900))
    features = Features(frame, infer_contract(frame)[0])
    scaling, rows = fit_scaling(features), np.arange(0, 900, 2)
    cells = _Cells(features.matrix.__getitem__, rows, scaling)
    cells.batch_size = 64
    whole = scaling.with_components(features.matrix, scaling.normal_scores(features.matrix))[rows]
    labels = (whole[:, -1] > 0) ^ (whole[:, 3] == 1)

    def grown(data):
        # Fewer rows than there are, so that the bins come from a sample.
        params = {"bin_construct_sample_cnt": 300, "num_threads": 1, "verbosity": -1}
        dataset = lgb.Dataset(data, labels, categorical_feature=[3], params=params)
        return lgb.train(params, dataset, 5).dump_model()["tree_info"]

    assert grown(cells) == grown(whole)
    assert grown(whole)[0]["num_leaves"] > 3
