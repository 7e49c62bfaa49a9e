-- The id may have been used again since its label was learned: only its own ticket settles it.
-- After four settings come pairs of id and ticket.
local overhead, most_settled, keep_ms = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local labelled, now, count = ARGV[4] == '1', now_ms(), 0

for i = 5, #ARGV, 2 do
  local id = ARGV[i]
  local record = redis.call('HGET', pending, id)
  if record and #record > HEADER and string.sub(record, 1, TICKET) == ARGV[i + 1] then
    local expires = math.max(tonumber(redis.call('ZSCORE', expiry, id) or 0), now + keep_ms)
    redis.call('HSET', pending, id, string.sub(record, 1, HEADER))
    redis.call('HINCRBY', pending, PENDING_BYTES, -(#id + #record + overhead))
    redis.call('ZADD', settled, string.format('%d', expires), id)
    redis.call('ZREM', expiry, id)
    count = count + 1
  end
end
if count > 0 then
  if labelled and redis.call('EXISTS', snapshot) == 1 then
    redis.call('HINCRBY', snapshot, 'unlabelled', -count)
  end
  local surplus = redis.call('ZCARD', settled) - most_settled
  if surplus > 0 then
    forget(settled, redis.call('ZRANGE', settled, 0, surplus - 1))
  end
  local lifetime_ms = redis.call('PTTL', pending)
  if lifetime_ms > 0 then
    redis.call('PEXPIRE', settled, lifetime_ms)
  end
end
return 1
