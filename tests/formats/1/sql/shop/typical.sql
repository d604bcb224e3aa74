-- The mean spend.
-- fitted
select avg(spend) as typical from visits
