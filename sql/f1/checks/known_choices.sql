-- The parameter `target` must be top3 or dnf, and `period` must be backtest, validation or test.
select
    getvariable('target') as target,
    getvariable('period') as period
where getvariable('target') not in ('top3', 'dnf') or getvariable('period') not in (select period from cutoffs)
