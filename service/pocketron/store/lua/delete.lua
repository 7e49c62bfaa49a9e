local existed = redis.call('EXISTS', log, snapshot) > 0
redis.call('DEL', log, snapshot, summary, pending, expiry)
return existed and 1 or 0
