"""Text columns, from finding them to the words behind a score."""

import pickle
import uuid

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import f1_score

from fbetacut import FScoreClassifier
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.learners.words import Words
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.word_reasons import raising_words
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.screening.screen import screen
from fbetacut.core.screening.text import count_text_copies
from fbetacut.core.settings import Learning
from fbetacut.core.text.ngrams import BUCKETS, count_ngrams
from tests.tables import customers
from tests.texts import RUDE, messages

LABELED, POOL = messages(500), messages(1500, 1)
RANDOM = np.random.default_rng(0)


def in_script(texts, first, space):
    """Each letter becomes one of another script."""
    table = {ord("a") + at: first + at for at in range(26)} | {ord(" "): space}
    return texts.str.translate(table)


def fit(labeled=LABELED, pool=POOL, **options):
    X, rest = (each.drop(columns=["id", "abuse"]) for each in (labeled, pool))
    return FScoreClassifier(random_state=0, **options).fit(X, labeled["abuse"], X_unlabeled=rest)


@pytest.fixture(scope="module")
def fitted():
    secret = LABELED["message"].mask(LABELED.index < 2, LABELED["message"] + " zwackelmann")
    return fit(LABELED.assign(message=secret.mask(LABELED.index % 20 == 7)))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (LABELED["message"], "text"),
        (LABELED["message"].astype("category"), "text"),
        (LABELED["message"][:30], "text"),
        (LABELED["message"][:100].repeat(6), "text"),
        (in_script(LABELED["message"], 0x0430, " "), "text"),
        (in_script(LABELED["message"], 0x4E00, ""), "text"),
        (in_script(LABELED["message"], 0x0E01, ""), "text"),
        (in_script(LABELED["message"], 0x0928, " "), "text"),
        (LABELED["message"][:8].repeat(40), "category"),
        (LABELED["message"][:100].str.upper().repeat(6), "category"),
        (LABELED["message"].str.split().str[:2].str.join(" ").str.title(), "ignored"),
        ([str(uuid.UUID(bytes=RANDOM.bytes(16))) for _ in range(300)], "ignored"),
        ([RANDOM.bytes(16).hex(" ", 2) for _ in range(300)], "ignored"),
        ([f"AB {n} XK-{n * 7} DE" for n in range(300)], "ignored"),
    ],
)
def test_text_is_found_without_being_told(cells, kind):
    contract = infer_contract(pd.DataFrame({"x": pd.Series(cells).array}))[0]
    assert contract.columns[0].kind == kind


def test_the_quick_counts_are_scikit_learns():
    texts = np.array(["aa  bab aa", "", "x", "free\tprize é"], object)
    usual = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), n_features=BUCKETS, alternate_sign=False, norm=None
    )
    assert not (count_ngrams(texts)[:, BUCKETS:] != usual.transform(texts)).nnz


def test_the_forecast_holds_and_a_row_scores_alike_in_any_batch(fitted):
    low, high = fitted.expected_fscore_interval_
    assert max(low, 0.88) < f1_score(POOL["abuse"], fitted.predict(POOL)) < high + 0.02
    odd = POOL[:6].assign(message=[None, "", " ", "=1+1", "idiot " * 9999, "\ud7ff\x00"])
    together = pickle.loads(pickle.dumps(fitted)).predict_proba(pd.concat([odd, POOL]))[:6]
    alone = [fitted.predict_proba(odd[at : at + 1])[0] for at in range(6)]
    assert np.array_equal(together, alone)
    assert together[0, 1] == together[1, 1] == together[2, 1]
    longer = odd[4:5].assign(message="idiot " * 9999 + "and more")
    assert fitted.predict_proba(longer)[0, 1] == together[4, 1]


def test_a_model_holds_no_word_and_no_trace_of_a_rare_one(fitted):
    assert not any(word.encode() in pickle.dumps(fitted) for word in [*RUDE, "zwackelmann"])
    [words] = (each for each in fitted.rule_.eta.scorer.members if isinstance(each, Words))
    for word, is_known in {"idiot": True, "zwackelmann": False}.items():
        whole = count_ngrams(np.array([word], object)).indices.min()
        assert (whole in words.tf_idf.buckets) == is_known


def test_the_words_that_raised_a_score_are_named(fitted):
    rows = pd.DataFrame({"message": ["bada kilo Moron! dudu", None]})
    found = raising_words(eta := fitted.rule_.eta, Features(rows, eta.contract))["message"]
    assert (found[0][0], found[1]) == ("Moron", [])


def test_a_script_without_spaces_is_learned():
    labeled, pool = (t.assign(message=in_script(t["message"], 0x4E00, "")) for t in (LABELED, POOL))
    assert f1_score(POOL["abuse"], fit(labeled, pool).predict(pool)) > 0.8


def test_two_texts_and_numbers_each_add_their_part():
    def table(rows, seed):
        first, second, others = (
            messages(rows, seed),
            messages(rows, seed + 9),
            customers(rows, seed),
        )
        labels = (first["abuse"] | second["abuse"]) | (others["usage"] > 1.2)
        return first.assign(reply=second["message"], usage=others["usage"], abuse=labels * 1)

    labeled, pool = table(500, 0), table(1000, 1)
    scores = [
        f1_score(pool["abuse"], fit(labeled.drop(columns=gone), pool).predict(pool))
        for gone in ([], ["usage"], ["reply"])
    ]
    assert scores[0] > max(scores[1:]) + 0.04


def test_a_list_of_texts_is_a_table_of_one_column():
    model = FScoreClassifier(random_state=0).fit(LABELED["message"].tolist(), LABELED["abuse"])
    assert f1_score(POOL["abuse"], model.predict(POOL["message"].tolist())) > 0.85


def test_an_estimator_that_cannot_read_text_says_so():
    labeled, pool = (each.assign(size=np.arange(len(each)) % 7) for each in (LABELED, POOL))
    with pytest.warns(
        UserWarning, match="'message' is left out: an estimator without a vectoriser"
    ):
        fit(labeled, pool, estimator=RandomForestClassifier(5))


def sample_of(table):
    frame = table[["message"]].reset_index(drop=True)
    return Sample(Rows(Features(frame, infer_contract(frame)[0])), Labels.of(table["abuse"]))


def screened(table, pool=POOL):
    sample = sample_of(table)
    some = Subsample.unscored(Features(pool, sample.features.contract), np.ones(len(pool)))
    return screen(sample, some, Learning())


def retweeted(table, times=3):
    copies = (table.assign(message=f"RT @user{n}: " + table["message"]) for n in range(times))
    return pd.concat(copies)


def test_retweets_count_once():
    assert screened(LABELED).findings == []
    table = pd.concat([LABELED, retweeted(LABELED.query("abuse == 1"))])
    assert len(screened(table).sample) == pytest.approx(len(LABELED), abs=15)
    alone = screened(table, POOL[:0]).sample
    assert len(np.unique(alone.groups)) == pytest.approx(len(LABELED), abs=15)


def test_templates_that_the_pool_shares_are_left_alone():
    templates = retweeted(messages(60, 5), 20)
    labeled, pool = pd.concat([LABELED, templates[:200]]), pd.concat([POOL, templates[200:800]])
    assert len(screened(labeled, pool).sample) == len(labeled)


def test_retweets_of_labeled_rows_are_found_in_a_test_set():
    sample = sample_of(LABELED)
    for test, copies in (
        (POOL[:400], 0),
        (pd.concat([POOL[:400], retweeted(LABELED[:100], 1)]), 100),
    ):
        found = count_text_copies(Features(test, sample.features.contract), sample, None)
        assert found == pytest.approx(copies, abs=8)


def test_reviews_of_flagged_texts_are_seen_to_be_unlike_the_pool(fitted):
    offered = messages(1200, 3)
    table = pd.concat([LABELED, offered[fitted.predict(offered) == 1]])
    assert screened(table).mismatch.is_top_heavy
