-- Two predictions may claim one id at once: the second finds the first one's digest.
-- After three settings come pairs of id and record.
local lifetime_ms, most_bytes, overhead = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local now = now_ms()

if redis.call('EXISTS', log) == 0 then
  return { 'no model' }
end

local function size_of(id, record)
  return record and #id + #record + overhead or 0
end

local bytes = tonumber(redis.call('HGET', pending, PENDING_BYTES) or 0)
local expired = redis.call('ZRANGEBYSCORE', expiry, 0, now, 'LIMIT', 0, #ARGV + 1000)
local swept = {}
for _, id in ipairs(expired) do
  swept[id] = true
  bytes = bytes - size_of(id, redis.call('HGET', pending, id))
end

local writes = {}
for i = 4, #ARGV, 2 do
  local id, record = ARGV[i], ARGV[i + 1]
  local old = live_record(id, now)
  if old and string.sub(old, TICKET + 1, HEADER) == string.sub(record, TICKET + 1, HEADER) then
    record = #old > HEADER and string.sub(old, 1, TICKET) .. string.sub(record, TICKET + 1) or old
  elseif old and #old > HEADER then
    return { 'conflict', id }
  end
  bytes = bytes + size_of(id, record) - size_of(id, not swept[id] and redis.call('HGET', pending, id))
  writes[id] = record
end
if bytes > most_bytes then
  return { 'full' }
end

redis.call('HSET', pending, PENDING_BYTES, string.format('%d', bytes))
for _, id in ipairs(expired) do
  redis.call('HDEL', pending, id)
  redis.call('ZREM', expiry, id)
end
for id, record in pairs(writes) do
  redis.call('HSET', pending, id, record)
  redis.call('ZADD', expiry, string.format('%d', now + lifetime_ms), id)
end
-- When predictions stop, the two keys go with their last record.
if redis.call('PTTL', expiry) < lifetime_ms then
  redis.call('PEXPIRE', pending, ARGV[1])
  redis.call('PEXPIRE', expiry, ARGV[1])
end
return { 'ok' }
