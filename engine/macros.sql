-- Integers add up the same in any order, which floats do not.
create macro to_fixed(x) as (x::double * 1e9)::bigint;
create macro from_fixed(n) as n::double / 1e9;
create macro exact_sum(x) as from_fixed(sum(to_fixed(x)));
create macro exact_avg(x) as exact_sum(x) / count(x);

-- Hashed once more, because the hash of several values mixes them only weakly.
create macro uniform(hashed) as (hash(hashed) >> 11) / 9007199254740992;
