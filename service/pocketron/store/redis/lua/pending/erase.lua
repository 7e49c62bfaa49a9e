-- After two settings come each id and its ticket.
local overhead, floor = tonumber(ARGV[1]), tonumber(ARGV[2])

if redis.call('EXISTS', snapshot) == 0 then
  return 0
end
redis.call('HDEL', snapshot, '') -- takes no room, so that a full Redis lets the script go on
redis.call('HSET', snapshot, 'floor', string.format('%d', math.max(floor, count_in(snapshot, 'floor') or 0)))
for i = 3, #ARGV, 2 do
  local id = ARGV[i]
  local stage = string.sub(redis.call('HGET', pending, id) or '', 1, TICKET) == ARGV[i + 1] and stage_of(id)
  if stage then
    local freed = forget(stage, id, overhead)
    if stage == WAITING then
      redis.call('HINCRBY', pending, PENDING_BYTES, -freed)
      redis.call('HINCRBY', snapshot, 'unlabelled', -1)
    end
  end
end
return 1
