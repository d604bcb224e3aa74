-- The mean of LightGBM's and XGBoost's probabilities on the wide table.
select
    ID_code,
    (wide_scores.score + wide_xgboost_scores.score) / 2 as score
from wide_scores
inner join wide_xgboost_scores using (ID_code)
