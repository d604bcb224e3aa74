-- The model is fitted once, before the judged period. History runs on through it, which the audit guards.
select cutoff from judged
