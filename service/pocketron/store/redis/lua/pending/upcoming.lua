-- A model may have got its default label since these keys were set to expire.
for _, key in ipairs(expiring) do
  if redis.call('PTTL', key) > 0 then
    redis.call('PERSIST', key)
  end
end
local expires = redis.call('ZRANGE', expiry, 0, 0, 'WITHSCORES')[2]
local predicted = redis.call('ZRANGE', reported, 0, 0, 'WITHSCORES')[2]
return { expires and tonumber(expires) - now_ms() or '', tonumber(predicted) or '' }
