-- A full or read-only Redis still answers PING, so only a write tells whether it is ready.
redis.call('SET', KEYS[1], 1)
return redis.call('DEL', KEYS[1])
