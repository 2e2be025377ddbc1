"""A model as a folder, tried on one with a kind of column and a member that fbetacut lacks."""

import json
import pickle
from dataclasses import dataclass
from unittest.mock import Mock

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from fbetacut import FScoreClassifier
from fbetacut.core.base.hashing import hash_text
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.kinds import KINDS
from fbetacut.core.features.kinds.column import Column
from fbetacut.core.features.labels import Classes
from fbetacut.core.learners.blend import MEMBERS
from fbetacut.core.probability.reasons import Background, contributions
from fbetacut.errors import InputError
from fbetacut.partitions.checkpoint import CheckpointedLearner
from fbetacut.partitions.workspace import Workspace
from fbetacut.registry.pyfunc import save_model
from fbetacut.registry.saved_model import SavedModel
from fbetacut.schemas.settings.reading import Reading
from fbetacut.schemas.settings.sources import Storage
from tests.core.samples import sample_of


@dataclass(frozen=True)
class TagsColumn(Column):
    """Cells such as "#t3 #t17". The matrix gets their number, and a sparse block the tags."""

    kind = "tags"

    @classmethod
    def detect(cls, evidence):
        is_tags = evidence.has_words and evidence.distinct.str.startswith("#").all()
        return cls(evidence.name, evidence.missing) if is_tags else None

    def parse(self, cells):
        return Readings.certain(cells.astype("str").str.count("#").to_numpy(float))

    @property
    def blocks(self):
        return (f"{self.name} (tags)",)

    def encode_block(self, name, cells):
        return sparse.csr_array(HashingVectorizer(n_features=512).transform(cells.fillna("")))

    def hashes(self, cells):
        return hash_text(cells)

    def typed(self, cells, read):
        return cells.array


@dataclass(frozen=True)
class TagsMember:
    block: str
    slopes: np.ndarray

    @classmethod
    def fit(cls, training):
        blocks = training.sample.features.contract.blocks
        return [cls._fit(training, name) for name in blocks if name.endswith("(tags)")]

    @classmethod
    def _fit(cls, training, name):
        tags, labels = training.sample.features.block(name), training.sample.labels

        def on(rows):
            model = LogisticRegression(C=30, fit_intercept=False).fit(tags[rows], labels[rows])
            return cls(name, model.coef_[0])

        held_out = np.full(len(labels), np.nan)
        for train, test in training.folds:
            held_out[test] = on(train).log_odds({name: tags[test]})
        return on(slice(None)), held_out

    @property
    def blocks(self):
        return (self.block,)

    def log_odds(self, blocks):
        return blocks[self.block] @ self.slopes

    def to_dict(self):
        return {"block": self.block, "slopes.bin": self.slopes.tobytes()}

    @classmethod
    def from_dict(cls, stored):
        return cls(stored["block"], np.frombuffer(stored["slopes.bin"]))


def posts(rows, seed):
    """Only the tags tell the class, and each row has three."""
    random = np.random.default_rng(seed)
    tags = random.integers(0, 20, (rows, 3))
    cells = [" ".join(f"#t{tag}" for tag in row) for row in tags]
    labels = random.random(rows) < np.where((tags < 2).any(axis=1), 0.9, 0.03)
    return pd.DataFrame({"noise": random.normal(size=rows), "tags": cells}), labels


POOL, TRUTH = posts(9000, 1)  # more rows than are scored at once


@pytest.fixture(scope="module")
def fitted():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(KINDS, "tags", TagsColumn)
        patch.setitem(MEMBERS, "tags", TagsMember)
        yield FScoreClassifier(random_state=0).fit(*posts(400, 0), X_unlabeled=POOL[:500])


@pytest.fixture(scope="module")
def saved(fitted):
    return SavedModel(fitted.rule_, Classes("1", "0"), {}, Background([]), {})


def load(files):
    def read(path):
        if path not in files:
            raise FileNotFoundError(path)
        return files[path]

    return SavedModel.from_files(read, "Version 7")


def test_a_new_kind_and_a_new_member_train_store_load_and_score(fitted, saved, tmp_path):
    assert fitted.score(POOL, TRUTH) > 0.85
    scores = fitted.predict_proba(POOL)[:, 1]
    save_model(saved, path := str(tmp_path / "model"))
    assert (tmp_path / "model/data/members/5/slopes.bin").is_file()
    served = mlflow.pyfunc.load_model(path)
    assert (served.predict(POOL)["score"] == scores).all()
    assert served.predict(POOL[-1:])["score"].item() == scores[-1]
    assert (pickle.loads(pickle.dumps(fitted)).predict_proba(POOL)[:, 1] == scores).all()


def test_a_new_kind_can_be_stated_and_an_unknown_one_cannot(fitted):
    assert Reading(columns={"a": "tags"}).columns == {"a": "tags"}
    offered = Reading.model_json_schema()["properties"]["columns"]["additionalProperties"]["enum"]
    assert set(offered) == {"number", "category", "boolean", "datetime", "text", "ignored", "tags"}
    with pytest.raises(ValueError, match="'many_levels' is no kind of column; use one of boolean"):
        Reading(columns={"a": "many_levels"})


def test_rows_that_differ_only_in_a_block_differ_in_hash_and_in_reasons(fitted):
    eta = fitted.rule_.eta
    frame = pd.DataFrame({"noise": 0.0, "tags": ["#t0 #t8 #t9", "#t7 #t8 #t9", "#t0 #t8 #t9"]})
    rows = Features(frame, eta.contract)
    assert rows.hashes[0] == rows.hashes[2] != rows.hashes[1]
    found = contributions(eta, Background.of(sample_of(*posts(400, 0))), rows)
    assert found["tags"][0] > found["tags"][1] + 2
    assert np.ptp(eta.calibrator.slope * eta.log_odds(rows) - found.sum(axis=1)) < 1e-9


def test_a_checkpoint_restores_the_members_and_is_not_reused_for_other_tags(fitted, tmp_path):
    eta, (frame, labels), reused = fitted.rule_.eta, posts(50, 2), Mock()
    inner = Mock(**{"fit.return_value": (eta.scorer, np.zeros(50))})
    learner = CheckpointedLearner(inner, Workspace(str(tmp_path), Storage()), reused)
    sample = sample_of(frame, labels)
    _, (restored, _) = (learner.fit(sample, [], 0) for _ in range(2))
    assert (restored.log_odds(sample.features) == eta.log_odds(sample.features)).all()
    learner.fit(sample_of(frame.assign(tags=frame["tags"].str.replace("t", "u")), labels), [], 0)
    assert (inner.fit.call_count, reused.call_count) == (2, 1)


@pytest.mark.parametrize("table", [KINDS, MEMBERS], ids=["kind", "member"])
def test_a_kind_or_member_of_a_later_version_asks_for_an_upgrade(saved, table, monkeypatch):
    files = saved.to_files()
    monkeypatch.delitem(table, "tags")
    with pytest.raises(InputError, match=r"'tags'.* Upgrade fbetacut"):
        load(files)


def test_a_members_file_that_is_changed_or_missing_is_named(saved):
    files, tree = saved.to_files(), "members/1/booster.txt"
    with pytest.raises(InputError, match=f"Version 7 is damaged .the checksum of {tree}"):
        load(files | {tree: files[tree].replace(b"num_leaves=", b"num_leaves=9", 1)})
    with pytest.raises(InputError, match=f"Version 7 is damaged .{tree} is missing"):
        load({path: content for path, content in files.items() if path != tree})


def test_a_members_file_cannot_lie_outside_the_folder(saved):
    manifest = json.loads(saved.to_files()["model.json"])
    del manifest["checksum"]
    manifest["scorer"]["members"][0]["files"] = {"../../other": ""}
    with pytest.raises(InputError, match="is no name for a member's file"):
        load({"model.json": json.dumps(manifest).encode()})
