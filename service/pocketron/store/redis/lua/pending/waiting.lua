local now = now_ms()
local after = string.format('(%d', now)
local first = redis.call('ZRANGEBYSCORE', expiry, after, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
local unlabelled = tonumber(redis.call('HGET', snapshot, 'unlabelled') or 0)
return { redis.call('ZCOUNT', expiry, after, '+inf'), tonumber(first or now) - now, unlabelled }
