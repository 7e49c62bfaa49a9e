-- After three settings come, for each id: itself, its record, its stage, its milliseconds
-- (or, if it is reported, when it was predicted) and its keys.
local overhead, most_labelled, keep_overdue = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == '1'
local now, unlabelled = now_ms(), 0

if redis.call('EXISTS', log) == 0 then
  return 0
end
-- A full Redis refuses a script only at its first write, and only if that takes room.
local bytes = redis.call('HINCRBY', pending, PENDING_BYTES, 0)
local floor = count_in(snapshot, 'floor')

for i = 4, #ARGV, 5 do
  local id, record, stage = ARGV[i], ARGV[i + 1], tonumber(ARGV[i + 2])
  local expires, earlier = now + tonumber(ARGV[i + 3]), redis.call('HGET', pending, id)
  local was, until_then = nil, nil
  if earlier then
    was, until_then = stage_of(id)
  end
  local after = was and time_in(earlier) or (floor and floor - 1)
  local is_later = not after or time_in(record) > after
  if stage == REPORTED then
    expires = tonumber(ARGV[i + 3])
  elseif stage ~= WAITING and was and was ~= REPORTED then
    expires = math.max(expires, until_then)
  end
  local is_kept = stage == REPORTED or (stage == WAITING and keep_overdue)
  if is_later and (was or expires > now or is_kept) then
    bytes = bytes - (was and forget(was, id, overhead) or 0)
    redis.call('HSET', pending, id, record)
    redis.call('ZADD', indexes[stage], string.format('%d', expires), id)
    if ARGV[i + 4] ~= '' then
      local first, second, third = members_of(id, ARGV[i + 4])
      redis.call('ZADD', listed, 0, first, 0, second, 0, third)
      redis.call('HSET', listed_keys, id, ARGV[i + 4])
      has_listed = true
    end
    if stage == WAITING then
      redis.call('ZADD', ages, string.format('%d', time_in(record)), id)
      bytes, unlabelled = bytes + #id + #record + overhead, unlabelled + 1
    elseif (stage == LABELLED or stage == REPORTED) and was == WAITING then
      unlabelled = unlabelled - 1
    end
  end
end

for stage = keep_overdue and LABELLED or WAITING, 2 do
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', indexes[stage], 0, now, 'LIMIT', 0, 1000)) do
    bytes = bytes - forget(stage, id, overhead)
  end
end
local surplus = redis.call('ZCARD', settled) - most_labelled
for _, id in ipairs(surplus > 0 and redis.call('ZRANGE', settled, 0, surplus - 1) or {}) do
  forget(LABELLED, id)
end
redis.call('HSET', pending, PENDING_BYTES, string.format('%d', math.max(bytes, 0)))
redis.call('HINCRBY', snapshot, 'unlabelled', unlabelled)

-- When predictions stop, these keys go with their last record, unless that is still to be learned.
local longest = 1
for stage = 0, 2 do
  local last = redis.call('ZRANGE', indexes[stage], -1, -1, 'WITHSCORES')[2]
  longest = math.max(longest, tonumber(last or 0) - now)
end
for _, key in ipairs(expiring) do
  if keep_overdue or redis.call('EXISTS', reported) == 1 then
    redis.call('PERSIST', key)
  else
    redis.call('PEXPIRE', key, string.format('%d', longest))
  end
end
return 1
