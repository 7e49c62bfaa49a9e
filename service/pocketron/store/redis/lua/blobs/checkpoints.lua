return redis.call('HVALS', checkpoints)
