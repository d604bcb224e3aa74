-- Whether a replay's fold loses this pair. Each loses a fifth, and five folds in a row lose every pair once.
create macro is_lost(user_id, edition_id, replay, fold) as
floor(5 * uniform(hash(hash(user_id, edition_id), replay, fold // 5))) = fold % 5;

-- How far apart two ids are. They may lie at opposite ends of bigint.
create macro id_distance(one, other) as abs(one::hugeint - other)::double;

-- An id for an edition in a period.
create macro moment(edition_id, period) as hash(hash(edition_id), period);
