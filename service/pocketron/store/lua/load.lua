-- The snapshot and its position are read in one step, so that they belong together.
-- The data is held back if it is longer than the caller is ready to wait for.
local most_bytes = tonumber(ARGV[1])

if redis.call('EXISTS', log, snapshot) == 0 then
  return {}
end
local saved = redis.call('HMGET', snapshot, 'number', 'token', 'data')
if saved[3] and #saved[3] > most_bytes then
  return { #saved[3] }
end
return { saved[1] or '', saved[2] or '', saved[3] or '' }
