-- The count, sum, mean and maximum of each customer's earlier events: all, 30 days, and the last five instants.
-- key: event_id
-- partition by: customer_id
with totals as (
    select
        event_id,
        customer_id,
        rank() over timeline - 1 as count_all,
        sum(cents::double) over earlier as sum_all,
        max(cents) over earlier as max_all,
        count(*) over last_month as count_month,
        sum(cents::double) over last_month as sum_month,
        max(cents) over last_month as max_month,
        count(*) over last_five as count_five,
        sum(cents::double) over last_five as sum_five,
        max(cents) over last_five as max_five
    from events
    window
        timeline as (partition by customer_id order by epoch_us(happened_at)),
        earlier as (timeline groups between unbounded preceding and 1 preceding),
        last_month as (timeline range between days_us(30) preceding and current row exclude group),
        last_five as (timeline groups between 5 preceding and 1 preceding)
)

select
    *,
    sum_all / count_all as mean_all,
    sum_month / count_month as mean_month,
    sum_five / count_five as mean_five
from totals
