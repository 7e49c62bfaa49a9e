-- The summary and the log's end are read in one step, to tell whether the summary is behind.
if redis.call('EXISTS', log, snapshot) == 0 then
  return redis.call('EXISTS', lost) == 1 and { '', 1 } or {}
end
local after = entry_id((count_in(summary, 'number') or 0) + 1)
local overview = redis.call('HGET', summary, 'overview') or ''
return { overview, #redis.call('XRANGE', log, after, '+', 'COUNT', 1) }
