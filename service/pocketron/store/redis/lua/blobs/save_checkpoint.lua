-- A late checkpoint must not outlive its model, or pass for one of a model made since.
local name, about, data = ARGV[2], ARGV[3], ARGV[4]

if generation_now() > tonumber(ARGV[1]) then
  return 0
end
require_pieces(data)
redis.call('HSET', checkpoint_data, name, data)
hold('checkpoint ' .. name, data)
redis.call('HSET', checkpoints, name, about)
return 1
