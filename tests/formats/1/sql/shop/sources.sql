create table visits (id bigint primary key, day date, plan varchar, spend double, label boolean);
