if redis.call('TYPE', snapshot).ok ~= 'hash' then
  return {}
end
local token, data = unpack(redis.call('HMGET', snapshot, 'token', 'data'))
return data and { count_in(snapshot, 'number') or 0, token or '', data } or {}
