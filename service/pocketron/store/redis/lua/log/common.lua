-- The mark of a delete or an import is its time. It lasts far longer than a worker keeps a model
-- that it has not looked up.
local MARK_MS = 30 * 24 * 3600 * 1000

local function is_stream(key)
  return redis.call('TYPE', key).ok == 'stream'
end

local function end_generation(ended)
  redis.call('HSET', generation, 'since', string.format('%d', math.max(now_ms(), ended + 1)))
  redis.call('PEXPIRE', generation, string.format('%d', MARK_MS))
end

