-- The snapshot and its position are read in one step, so that they belong together.
-- Format 1 kept any snapshot whole, so one that is too long to wait for is held back.
local most_bytes = tonumber(ARGV[1])

if redis.call('EXISTS', log, snapshot) == 0 then
  return { redis.call('EXISTS', lost) == 1 and 'lost' or 'no model' }
end

-- A reader notices a gap between entries, but only the stream knows of one at its end.
local facts = redis.call('EXISTS', log) == 1 and redis.call('XINFO', 'STREAM', log) or {}
for i = 1, #facts, 2 do
  if facts[i] == 'last-generated-id' and not redis.call('XRANGE', log, facts[i + 1], '+')[1] then
    return { 'damaged', string.format('entry %d of its log is missing', number_of({ facts[i + 1] })) }
  end
end

local number, backlog = count_in(snapshot, 'number'), count_in(snapshot, 'backlog')
local token, data = unpack(redis.call('HMGET', snapshot, 'token', 'data'))
if not data then
  return { 'damaged', 'its snapshot is missing' }
elseif not (number and backlog and token) then
  return { 'damaged', 'its snapshot has a number, token or backlog that cannot be read' }
elseif #data > most_bytes then
  return { 'long' }
end
return { 'ok', number, token, data }
