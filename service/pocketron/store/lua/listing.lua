-- The summary and the log's end are read in one step, to tell whether the summary is behind.
if redis.call('EXISTS', log, snapshot) == 0 then
  return {}
end
local saved = redis.call('HMGET', summary, 'number', 'overview')
local after = entry_id(tonumber(saved[1] or 0) + 1)
return { saved[2] or '', #redis.call('XRANGE', log, after, '+', 'COUNT', 1) }
