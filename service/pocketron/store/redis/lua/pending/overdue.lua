local ids = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', expiry, 0, now_ms(), 'LIMIT', 0, ARGV[1])) do
  if redis.call('HSTRLEN', pending, id) > HEADER then
    table.insert(ids, id)
  else -- format 1 left settled ids here
    redis.call('HINCRBY', pending, PENDING_BYTES, -forget(WAITING, id))
  end
end
return ids
