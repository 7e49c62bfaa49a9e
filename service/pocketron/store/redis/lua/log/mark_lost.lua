-- Keeps the name taken, so that no other worker starts the model afresh.
-- The mark is 1 once a worker that holds the model has been told to store its copy.
if redis.call('EXISTS', log, snapshot) > 0 or generation_now() > tonumber(ARGV[1]) then
  return 0
elseif ARGV[2] == 'no copy' then
  redis.call('SET', lost, 0, 'NX')
  return 1
end
return redis.call('SET', lost, 1, 'GET') == '1' and 0 or 1
