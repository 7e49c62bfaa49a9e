-- The summary and the log's end are read in one step, to tell whether the summary is behind.
if redis.call('EXISTS', log, snapshot) == 0 then
  return redis.call('EXISTS', lost) == 1 and { '', 1, -1 } or {}
end
local after = entry_id((count_in(summary, 'number') or 0) + 1)
local overview = redis.call('HGET', summary, 'overview') or ''
local behind = #redis.call('XRANGE', log, after, '+', 'COUNT', 1)
-- A model that was only just created may rightly vanish in a failover, so it gives no generation.
local is_new = redis.call('XLEN', log) == 1 and count_in(summary, 'samples') == 0
return { overview, behind, is_new and -1 or generation_now() }
