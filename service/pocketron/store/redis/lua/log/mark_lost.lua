-- Keeps the name taken, so that no other worker starts the model afresh.
if redis.call('EXISTS', log, snapshot) == 0 then
  redis.call('SET', lost, 1)
end
return 1
