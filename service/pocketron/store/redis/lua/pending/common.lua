-- A record is a ticket, a digest and a payload. Its id is in the index of its stage, by expiry,
-- and while it waits also in `ages`, by the time in its ticket. A reported id does not expire, so
-- its index is by when it was predicted.
local TICKET, HEADER = 16, 32
local WAITING, LABELLED, REPORTED = 0, 1, 3
local indexes = { [0] = expiry, settled, defaulted, reported }
-- No id is empty, so that field of `pending` can hold the size of those that wait.
local PENDING_BYTES = ''

local function stage_of(id)
  for stage = WAITING, REPORTED do
    local expires = redis.call('ZSCORE', indexes[stage], id)
    if expires then
      return stage, tonumber(expires)
    end
  end
end

-- 0 for a random ticket.
local function time_in(record)
  local time = 0
  for i = 9, string.sub(record, 1, 8) == string.rep('\0', 8) and TICKET or 0 do
    time = time * 256 + string.byte(record, i)
  end
  return time
end

-- Gives the bytes that it frees.
local function forget(stage, id, overhead)
  local size = redis.call('HSTRLEN', pending, id)
  redis.call('HDEL', pending, id)
  redis.call('ZREM', indexes[stage], id)
  if stage ~= WAITING then
    return 0
  end
  -- Format 2 counted less for each.
  return #id + size + (redis.call('ZREM', ages, id) == 1 and overhead or 200)
end

