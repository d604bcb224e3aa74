-- The long tables name a row by its place in its file, because ID_code is slow to read 200 times. Use these only in a
-- plain scan of the whole file. They are names and nothing more, so no result depends on the order of the rows.
-- They count in twos because DuckDB joins by direct lookup only when the keys have gaps.
create macro train_row_id() as (2 * row_number() over ())::integer;
create macro test_row_id() as -train_row_id();

-- A cell is a variable, one of 64 bins of its value and one of 64 levels of that value's count. The long tables hold
-- it as one integer, which is several times cheaper to write, join and group by than three columns.
create macro cell_of(variable, bin, level) as ((variable * 64 + bin) * 64 + level)::integer;
create macro variable_of(cell) as cell // 4096;
create macro bin_of(cell) as cell // 64 % 64;
create macro level_of(cell) as cell % 64;

-- 48 equal bins between low and high, and 8 more on either side.
create macro value_bin(value, low, high) as
least(greatest(floor(8 + 48 * (value - low) / if(high > low, high - low, 1)), 0), 63);

-- Counts up to 10 keep a level each. On a square-root scale, chance moves small and large counts equally far.
create macro count_level(frequency) as least(round(5 * sqrt(greatest(frequency, 1))) - 5, 63);

create macro log_odds(probability) as ln(greatest(probability, 1e-15) / greatest(1 - probability, 1e-15));

create macro inner_fold(id) as floor(uniform(hash(id, 'inner fold')) * getvariable('inner_folds'))::integer;
