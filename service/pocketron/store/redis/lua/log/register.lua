-- Counting and adding are one step, so that many creators at once cannot pass the limit.
local names, name, most = KEYS[1], ARGV[1], tonumber(ARGV[2])

if redis.call('SISMEMBER', names, name) == 0 then
  if redis.call('SCARD', names) >= most then
    return 0
  end
  redis.call('SADD', names, name)
end
return 1
