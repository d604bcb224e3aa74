-- The log as it was stored. An event_type of 1 adds to the wishlist, and 2 is a reading, which may carry a rating.
create table interactions (
    user_id bigint not null,
    edition_id bigint not null,
    event_type integer not null check (event_type in (1, 2)),
    rating double,
    event_ts timestamp not null
);

-- The users whose lost editions are wanted.
create table targets (
    user_id bigint not null
);

-- The catalogue. An author_id of 0 means unknown.
-- optional
create table editions (
    edition_id bigint primary key,
    book_id bigint,
    author_id bigint,
    publication_year integer,
    age_restriction integer,
    language_id bigint,
    publisher_id bigint,
    title varchar,
    description varchar
);

-- A book may have several genres.
-- optional
create table book_genres (
    book_id bigint not null,
    genre_id bigint not null
);

-- Names, for looking around in the shell.
-- optional
create table genres (
    genre_id bigint primary key,
    genre_name varchar
);

-- Names, for looking around in the shell.
-- optional
create table authors (
    author_id bigint primary key,
    author_name varchar
);

-- Ages are as users typed them.
-- optional
create table users (
    user_id bigint primary key,
    gender integer,
    age double
);
