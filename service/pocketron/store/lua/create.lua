-- Two workers may create one model at once: the second finds it there and writes nothing.
local token, data, replace = ARGV[1], ARGV[2], ARGV[3] == '1'

if redis.call('EXISTS', log, snapshot) > 0 then
  if redis.call('TYPE', log).ok == 'stream' and in_log(1, token) then
    redis.call('HINCRBY', snapshot, 'backlog', 0) -- a resend; this gives WAIT a write to wait for
    return 1
  end
  if not replace then
    return 0
  end
  redis.call('DEL', log, snapshot, summary, pending, expiry)
end
redis.call('XADD', log, entry_id(1), 'token', token, 'payload', '')
redis.call('HSET', snapshot, 'number', 1, 'token', token, 'backlog', 0, 'data', data)
redis.call('HSET', summary, 'number', 1)
set_fields(summary, 4)
return 1
