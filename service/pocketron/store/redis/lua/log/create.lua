-- Two workers may create one model at once: the second finds it there and writes nothing.
local token, data, replace = ARGV[1], ARGV[2], ARGV[3] == '1'
local unlabelled, ended = 0, generation_now()

require_pieces(data)
if redis.call('EXISTS', log, snapshot, lost) > 0 then
  if is_stream(log) and in_log(1, token) then
    redis.call('HINCRBY', snapshot, 'backlog', 0) -- a resend; this gives WAIT a write to wait for
    return 1
  end
  if not replace then
    return 0
  end
  -- Pending ids and checkpoints outlast an import, unless they are what it is to mend.
  local sound = { [pending] = 'hash', [expiry] = 'zset', [settled] = 'zset' }
  sound[defaulted], sound[ages], sound[reported] = 'zset', 'zset', 'zset'
  sound[listed], sound[listed_keys] = 'zset', 'hash'
  sound[checkpoints], sound[checkpoint_data], sound[held] = 'hash', 'hash', 'hash'
  unlabelled = redis.call('TYPE', snapshot).ok == 'hash' and count_in(snapshot, 'unlabelled') or 0
  for _, key in ipairs(KEYS) do
    if redis.call('TYPE', key).ok ~= sound[key] then
      redis.call('UNLINK', key)
    end
  end
  end_generation(ended)
end
redis.call('XADD', log, entry_id(1), 'token', token, 'payload', '')
release_all(function(holder) return not string.match(holder, '^checkpoint') end)
hold('snapshot', data)
redis.call('HSET', snapshot, 'number', 1, 'token', token, 'backlog', 0, 'data', data)
redis.call('HSET', snapshot, 'unlabelled', unlabelled)
redis.call('HSET', summary, 'number', 1)
set_fields(summary, 4)
return 1
