local now = now_ms()
local after = string.format('(%d', now)
local first = redis.call('ZRANGEBYSCORE', expiry, after, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)

local function ticket_of(id)
  return id and string.sub(redis.call('HGET', pending, id) or '', 1, TICKET) or ''
end

-- Behind many that are overdue, the first to expire will do for the oldest.
local oldest = first[1] and redis.call('ZSCORE', ages, first[1]) and first[1]
for _, id in ipairs(redis.call('ZRANGE', ages, 0, 999)) do
  if tonumber(redis.call('ZSCORE', expiry, id) or 0) > now then
    oldest = id
    break
  end
end
return {
  redis.call('ZCOUNT', expiry, after, '+inf'),
  ticket_of(oldest),
  ticket_of(first[1]),
  tonumber(first[2] or now) - now,
  tonumber(redis.call('HGET', snapshot, 'unlabelled') or 0),
}
