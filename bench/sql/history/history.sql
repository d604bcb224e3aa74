-- The count, sum, mean and maximum of each customer's earlier events: all, 30 days, and the last five instants.
-- key: event_id
-- partition by: customer_id
select
    event_id,
    customer_id,
    count(*) over earlier as count_all,
    sum(cents) over earlier as sum_all,
    avg(cents) over earlier as mean_all,
    max(cents) over earlier as max_all,
    count(*) over last_month as count_month,
    sum(cents) over last_month as sum_month,
    avg(cents) over last_month as mean_month,
    max(cents) over last_month as max_month,
    count(*) over last_five as count_five,
    sum(cents) over last_five as sum_five,
    avg(cents) over last_five as mean_five,
    max(cents) over last_five as max_five
from events
window
    timeline as (partition by customer_id order by happened_at),
    earlier as (timeline groups between unbounded preceding and 1 preceding),
    last_month as (timeline range between interval 30 days preceding and current row exclude group),
    last_five as (timeline groups between 5 preceding and 1 preceding)
