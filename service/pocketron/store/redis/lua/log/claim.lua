return redis.call('SET', ARGV[2] == 'fit' and fit_claim or claim, 1, 'NX', 'PX', ARGV[1]) and 1 or 0
