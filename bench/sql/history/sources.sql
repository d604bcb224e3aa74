create table events (
    event_id bigint primary key,
    customer_id bigint not null,
    happened_at timestamp not null,
    cents bigint not null
);
