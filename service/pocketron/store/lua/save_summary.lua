-- A late summary must not revive a deleted model or undo a newer summary.
local number, token = tonumber(ARGV[1]), ARGV[2]

if number > tonumber(redis.call('HGET', summary, 'number') or 0) and in_log(number, token) then
  redis.call('HSET', summary, 'number', ARGV[1])
  set_fields(summary, 3)
end
return 1
