-- A late snapshot must not revive a deleted model, overwrite an import or undo a newer snapshot.
-- The log is kept from the old snapshot on, for workers that are a little behind.
local number, token, data, least_backlog = tonumber(ARGV[1]), ARGV[2], ARGV[3], tonumber(ARGV[4])

local old_number, backlog = count_in(snapshot, 'number'), count_in(snapshot, 'backlog')
if not (old_number and backlog) or number <= old_number or backlog < least_backlog then
  return 0
end
if not in_log(number, token) then
  return 0
end
require_pieces(data)
redis.call('HSET', snapshot, 'number', ARGV[1], 'token', token, 'backlog', 0, 'data', data)
hold('snapshot', data)
local first = old_number
if ARGV[5] then
  redis.call('UNLINK', summary)
  redis.call('HSET', summary, 'number', ARGV[1])
  set_fields(summary, 5)
  -- XTRIM only marks entries that share a block with live ones, and Redis's files hold whole blocks.
  first = number + 1
  local kept = redis.call('XRANGE', log, entry_id(first), '+')
  redis.call('UNLINK', log)
  redis.call('XADD', log, entry_id(number), 'token', token, 'payload', '')
  for _, entry in ipairs(kept) do
    redis.call('XADD', log, entry[1], unpack(entry[2]))
  end
else
  redis.call('XTRIM', log, 'MINID', entry_id(first))
end
release_all(function(holder)
  return tonumber(string.match(holder, '^entry (%d+)$') or first) < first
end)
return 1
