from tests.evaluate.audit.planted import assert_clean, leaks, pairs_task


def test_features_built_inside_the_replay_are_clean(tmp_path):
    audit = pairs_task(tmp_path).audit()
    assert_clean(audit, "replay incident")
    assert_clean(audit, "replay validation")


def test_als_fitted_before_masking_is_named(tmp_path):
    assert leaks(pairs_task(tmp_path, incident='freeze = ["taste"]').audit()) == {("hidden rows", "taste", "score")}


def test_co_occurrence_that_has_seen_the_validation_pairs_is_named(tmp_path):
    audit = pairs_task(tmp_path, validation='freeze = ["neighbours"]').audit()
    assert ("hidden rows", "neighbours", "together") in leaks(audit)


def test_popularity_joined_outside_the_replay_is_named(tmp_path):
    popularity = "-- key: item_id\nselect item_id, count(*) as readers from log group by all"
    training_rows = """
        -- key: fold, user_id, item_id
        select features.* replace (readers as links), (truth.user_id is not null)::int as label
        from incident.features left join incident.truth using (fold, user_id, item_id) join popularity using (item_id)
    """
    audit = pairs_task(tmp_path, popularity=popularity, training_rows=training_rows).audit()
    assert leaks(audit) == {("hidden rows", "popularity", "readers")}


def test_hidden_pairs_added_to_the_candidates_are_a_leak(tmp_path):
    candidates = "select * from log union select * from candidates where item_id < 5"
    audit = pairs_task(tmp_path, replays__incident__candidates=candidates).audit()
    assert leaks(audit) == {("hidden rows", "training_rows", "item_id")}
