from tests.evaluate.audit.planted import assert_clean, flat_task, leaks

OUT_OF_FOLD = """
    select a.order_id, avg(b.refunded) as x from orders as a
    left join orders as b on a.customer_id = b.customer_id and a.order_id % 3 <> b.order_id % 3 group by all
"""
IN_FOLD = "select order_id, avg(refunded) over (partition by customer_id) as x from orders"
ROWS = "-- key: {0}\nselect {1}, x as feature, refunded as label from orders join history using (order_id)"
VALIDATION = '[validation]\nmetrics = ["auc"]\nprediction = "score"'
TRUTH = "-- key: order_id\nselect order_id, refunded as label from orders where order_id % 4 = 0"


def test_an_in_fold_target_encoding_is_named(tmp_path):
    assert leaks(flat_task(tmp_path, IN_FOLD).audit()) == {("own label", "history", "x")}


def test_a_leak_is_found_when_the_key_is_renamed(tmp_path):
    rows, submission = ROWS.format("id", "order_id as id"), "-- key: id\nfrom risk_scores"
    audit = flat_task(tmp_path, IN_FOLD, rows=rows, submission=submission).audit()
    assert leaks(audit) == {("own label", "history", "x")}


def test_a_leak_in_a_few_rows_is_found(tmp_path):
    history = "select order_id, if(customer_id = 3, max(refunded) over (partition by order_id), 0) as x from orders"
    assert leaks(flat_task(tmp_path, history).audit()) == {("own label", "history", "x")}


def test_an_out_of_fold_encoding_is_clean_with_one_probe_when_its_fold_is_kept(tmp_path):
    audit = flat_task(tmp_path, OUT_OF_FOLD, rows=ROWS.format("order_id", "order_id, order_id % 3 as fold")).audit()
    assert_clean(audit, "40 rows")
    assert audit.probes == 1


def test_an_out_of_fold_encoding_without_its_fold_is_clean_on_the_rows_tried(tmp_path):
    audit = flat_task(tmp_path, OUT_OF_FOLD).audit()
    assert_clean(audit, "one at a time")
    assert any("only 3 rows" in gap for gap in audit.gaps)


def stacked(folder, option):
    first = f'[models.first]\nlearner = "linear"\ntrain = "base"\nscore = "base"\n{option}'
    base = "-- key: order_id\nselect order_id, amount, order_id % 3 as fold, refunded as label from orders"
    return flat_task(folder, "select order_id, score as x from first_scores", toml=first, base=base)


def test_stacking_on_scores_of_training_rows_names_the_model(tmp_path):
    assert leaks(stacked(tmp_path, "").audit()) == {("own label", "first", "score")}


def test_stacking_on_out_of_fold_scores_is_clean(tmp_path):
    assert_clean(stacked(tmp_path, 'fold = "fold"').audit(), "risk")


def validated(folder, **stand_ins):
    stand_ins = {f"replays__validation__{name}": text for name, text in stand_ins.items()}
    return flat_task(folder, OUT_OF_FOLD, toml=VALIDATION, replays__validation__truth=TRUTH, **stand_ins)


def test_masking_labels_only_after_an_encoding_has_read_them_is_a_leak(tmp_path):
    masked = "select * replace (if(order_id in (select order_id from truth), null, label) as label) from rows"
    assert leaks(validated(tmp_path, rows=masked).audit()) == {("held-out label", "history", "x")}


def test_masking_labels_in_the_source_is_clean(tmp_path):
    masked = "select * replace (if(order_id in (select order_id from truth), null, refunded) as refunded) from orders"
    assert_clean(validated(tmp_path, orders=masked).audit(), "holds out")
