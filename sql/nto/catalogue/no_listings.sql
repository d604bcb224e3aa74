-- An empty catalogue, for measuring what the real one is worth.
select * from listings
where false
