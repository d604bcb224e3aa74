-- One row for each customer whose outcome is known.
-- outcomes: target
create table train (
    ID_code varchar primary key,
    target tinyint not null check (target in (0, 1)),
    "var_*" double not null
);

-- One row for each customer to score. Some may be fake, put together from the values of the others.
-- audit exception: values are counted over the test rows too, which have no labels
create table test (
    ID_code varchar primary key,
    "var_*" double not null
);
