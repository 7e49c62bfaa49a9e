return redis.call('SET', claim, 1, 'NX', 'PX', ARGV[1]) and 1 or 0
