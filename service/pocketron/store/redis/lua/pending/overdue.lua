-- A model may have got its default label since these keys were set to expire.
for _, key in ipairs({ pending, expiry, settled }) do
  if redis.call('PTTL', key) > 0 then
    redis.call('PERSIST', key)
  end
end
local most, overhead, ids = ARGV[1], tonumber(ARGV[2]), {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', expiry, 0, now_ms(), 'LIMIT', 0, most)) do
  local size = redis.call('HSTRLEN', pending, id)
  if size > HEADER then
    table.insert(ids, id)
  else -- format 1 left settled ids here
    redis.call('HINCRBY', pending, PENDING_BYTES, -(#id + size + overhead))
    forget(expiry, { id })
  end
end
return ids
