-- A competition cannot be in both train and test: remove it from one of them.
select distinct CompetitionId
from test
inner join competitions using (CompetitionId)
