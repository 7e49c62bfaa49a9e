-- A late summary must not revive a deleted model or undo a newer summary.
local number, token = tonumber(ARGV[1]), ARGV[2]

-- A summary follows from the log, so one that was written over is simply made again.
if redis.call('TYPE', summary).ok ~= 'hash' then
  redis.call('DEL', summary)
end
if number > (count_in(summary, 'number') or 0) and in_log(number, token) then
  redis.call('HSET', summary, 'number', ARGV[1])
  set_fields(summary, 3)
end
return 1
