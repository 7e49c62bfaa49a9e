-- Two predictions may claim one id at once: the second finds the first one's digest.
-- After four settings come pairs of id and record.
local lifetime_ms, most_bytes, overhead = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local keep_overdue, now = ARGV[4] == '1', now_ms()

if redis.call('EXISTS', log) == 0 then
  return { 'no model' }
end

-- Only what is in `expiry` takes up room.
local function size_of(id, record)
  return record and #id + #record + overhead or 0
end

local bytes, most_swept = tonumber(redis.call('HGET', pending, PENDING_BYTES) or 0), #ARGV + 1000
local expired = redis.call('ZRANGEBYSCORE', expiry, 0, keep_overdue and 0 or now, 'LIMIT', 0, most_swept)
local swept = {}
for _, id in ipairs(expired) do
  swept[id] = true
  bytes = bytes - size_of(id, redis.call('HGET', pending, id))
end

local writes, new = {}, 0
for i = 5, #ARGV, 2 do
  local id, record = ARGV[i], ARGV[i + 1]
  local old = live_record(id, now, keep_overdue)
  local waits = old and #old > HEADER
  local same = old and string.sub(old, TICKET + 1, HEADER) == string.sub(record, TICKET + 1, HEADER)
  if waits and not same then
    return { 'conflict', id }
  elseif waits or not same then
    writes[id] = waits and string.sub(old, 1, TICKET) .. string.sub(record, TICKET + 1) or record
    local replaced = not swept[id] and redis.call('ZSCORE', expiry, id) and redis.call('HGET', pending, id)
    bytes = bytes + size_of(id, record) - size_of(id, replaced)
    new = new + (waits and 0 or 1)
  end
end
if bytes > most_bytes then
  return { 'full' }
end

redis.call('HSET', pending, PENDING_BYTES, string.format('%d', bytes))
redis.call('HINCRBY', snapshot, 'unlabelled', new)
forget(expiry, expired)
forget(settled, redis.call('ZRANGEBYSCORE', settled, 0, now, 'LIMIT', 0, most_swept))
for id, record in pairs(writes) do
  redis.call('HSET', pending, id, record)
  redis.call('ZADD', expiry, string.format('%d', now + lifetime_ms), id)
  redis.call('ZREM', settled, id)
end
-- When predictions stop, these keys go with their last record, unless that is still to be learned.
local longest = math.max(redis.call('PTTL', pending), lifetime_ms)
local last = redis.call('ZRANGE', expiry, -1, -1, 'WITHSCORES')[2]
for _, key in ipairs({ pending, expiry, settled }) do
  if keep_overdue then
    redis.call('PERSIST', key)
  else
    redis.call('PEXPIRE', key, string.format('%d', math.max(longest, tonumber(last or 0) - now)))
  end
end
return { 'ok' }
