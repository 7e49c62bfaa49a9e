-- A piece that arrives late must not give a lifetime to a value that is held by now.
local pieces, number, piece, lifetime_ms = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

if redis.call('PTTL', pieces) ~= -1 then
  redis.call('HSET', pieces, number, piece)
  redis.call('PEXPIRE', pieces, lifetime_ms)
end
return 1
