return redis.call('PTTL', KEYS[1]) >= 0 and redis.call('UNLINK', KEYS[1]) or 0
