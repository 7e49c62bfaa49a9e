local existed = redis.call('EXISTS', log, snapshot, lost) > 0
release_all(function() return true end)
redis.call('UNLINK', unpack(KEYS)) -- large keys are freed without holding up other models
return existed and 1 or 0
