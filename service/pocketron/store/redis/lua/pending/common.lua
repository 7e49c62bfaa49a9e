-- A record is a ticket, a digest and a payload. Its id is in the index of its stage, by expiry,
-- and while it waits also in `ages`, by the time in its ticket. A reported id does not expire, so
-- its index is by when it was predicted.
-- An id may also have three keys in `listed_keys`. Each, followed by the id, is in `listed`.
local TICKET, HEADER, KEY = 16, 32, 18
local WAITING, LABELLED, REPORTED = 0, 1, 3
local indexes = { [0] = expiry, settled, defaulted, reported }
-- No id is empty, so that field of `pending` can hold the size of those that wait.
local PENDING_BYTES = ''
local expiring = { pending, expiry, settled, defaulted, ages, listed, listed_keys }
local has_listed = redis.call('EXISTS', listed_keys) == 1

local function members_of(id, keys)
  return keys:sub(1, KEY) .. id, keys:sub(KEY + 1, 2 * KEY) .. id, keys:sub(2 * KEY + 1) .. id
end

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
  local keys = has_listed and redis.call('HGET', listed_keys, id)
  if keys then
    redis.call('HDEL', listed_keys, id)
    redis.call('ZREM', listed, members_of(id, keys))
  end
  if stage ~= WAITING then
    return 0
  end
  -- Format 2 counted less for each.
  return #id + size + (redis.call('ZREM', ages, id) == 1 and overhead or 200)
end

