release('checkpoint ' .. ARGV[1])
redis.call('HDEL', checkpoint_data, ARGV[1])
return redis.call('HDEL', checkpoints, ARGV[1])
