return redis.call('HGET', checkpoint_data, ARGV[1]) or ''
