-- A model may have got its default label since these keys were set to expire.
for _, key in ipairs({ pending, expiry, settled, defaulted, ages }) do
  if redis.call('PTTL', key) > 0 then
    redis.call('PERSIST', key)
  end
end
local ids = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', expiry, 0, now_ms(), 'LIMIT', 0, ARGV[1])) do
  if redis.call('HSTRLEN', pending, id) > HEADER then
    table.insert(ids, id)
  else -- format 1 left settled ids here
    redis.call('HINCRBY', pending, PENDING_BYTES, -forget(WAITING, id))
  end
end
return ids
