import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from engine import DataError, UsageError
from tests.support import open_task, rows, write_data


def test_the_score_is_the_mean_of_the_folds_beside_the_baseline(shop):
    result = shop.validate(audit=False)
    judged = shop.pandas("validation.truth").merge(shop.pandas("validation.submission"))
    folds = [roc_auc_score(fold.label, fold.score) for _, fold in judged.groupby("fold")]
    assert result.scores["auc"].folds == pytest.approx(folds)
    assert result.score == pytest.approx(sum(folds) / 2)
    (baseline,) = result.rivals
    assert (baseline.name, baseline.scores["auc"].value, baseline.difference.verdict) == ("constant", 0.5, "better")


def test_changing_the_held_out_labels_changes_no_prediction(shop):
    def first_fold():
        return [row for row in rows(shop, "validation.submission") if row[-1] == 0]

    before, labels = first_fold(), pq.read_table(shop.settings.data / "labels.parquet").to_pandas()
    labels.loc[labels.customer_id % 2 == 0, "label"] ^= 1
    write_data(shop.root, labels=labels)
    assert first_fold() == before


def test_dropping_features_shows_what_they_were_worth(shop):
    rivals = {
        rival.name: rival.difference.verdict for rival in shop.validate(without=["sp*", "visits"], audit=False).rivals
    }
    assert (rivals["without sp*"], rivals["without visits"]) == ("better", "same")
    with pytest.raises(UsageError, match='Did you mean "spent"'):
        shop.validate(without=["spend"], audit=False)


def test_a_validation_is_compared_with_the_last_that_differed(shop):
    first = shop.validate(audit=False)
    assert first.since_last is None
    worse = open_task(shop.root, parameters={"models.buyer.ignore": ["spent"]})
    for _ in range(2):
        second = worse.validate(audit=False)
        assert second.since_last.value == pytest.approx(second.score - first.score)
        assert second.since_last.verdict == "worse"


def test_a_sample_keeps_the_same_entities_in_every_source_and_spares_the_real_build(shop):
    sampled = open_task(shop.root, sample=0.5)
    customers = {row[0] for row in rows(sampled, "spend")}
    assert 160 < len(customers) < 240
    assert set(rows(sampled, "spend")) < set(rows(shop, "spend"))
    assert {row[0] for row in rows(sampled, "labels")} == {customer for customer in customers if customer < 300}
    assert sampled.build().files[0].parent == shop.settings.out / "sample"


def test_any_submission_is_checked_and_scored(shop):
    theirs, answers = shop.root / "theirs.csv", shop.root / "answers.csv"
    answers.write_text("customer_id,label\n1,0\n2,1\n3,0\n")
    theirs.write_text("customer_id,score\n1,0.1\n2,0.5\n3,0.9\n")
    assert shop.score(theirs, answers).scores["auc"].value == 0.5
    for text, message in {"1,7\n": "must be probabilities", "1,0.1\n1,0.2\n": "line 3", "1,\n": "line 2"}.items():
        theirs.write_text("customer_id,score\n" + text)
        with pytest.raises(DataError, match=message):
            shop.score(theirs)
