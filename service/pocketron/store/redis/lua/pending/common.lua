-- A pending record is a ticket and a digest, then the payload until its label is learned.
local TICKET, HEADER = 16, 32
-- No id is empty, so that field of `pending` can hold the size of the rest.
local PENDING_BYTES = ''

-- An id is in `expiry` while it waits, and then for a while in `settled`.
local function live_record(id, now, overdue_too)
  local waits_until = redis.call('ZSCORE', expiry, id)
  local expires = waits_until or redis.call('ZSCORE', settled, id)
  local live = expires and (tonumber(expires) > now or (waits_until and overdue_too))
  return live and redis.call('HGET', pending, id)
end

local function forget(index, ids)
  for _, id in ipairs(ids) do
    redis.call('HDEL', pending, id)
    redis.call('ZREM', index, id)
  end
end

