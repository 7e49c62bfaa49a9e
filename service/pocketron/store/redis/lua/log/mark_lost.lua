-- Keeps the name taken, so that no other worker starts the model afresh.
if redis.call('EXISTS', log, snapshot) == 0 and generation_now() <= tonumber(ARGV[1]) then
  return redis.call('SET', lost, 1, 'NX') and 1 or 0
end
return 0
