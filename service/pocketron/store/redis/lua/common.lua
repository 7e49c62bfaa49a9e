-- Every script begins with this. Redis does not roll a script back, so each one makes all its
-- checks before its first write.
local log, snapshot, summary, pending, expiry = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local settled, checkpoints, checkpoint_data = KEYS[6], KEYS[7], KEYS[8]
local held, claim, lost, generation = KEYS[9], KEYS[10], KEYS[11], KEYS[12]
local defaulted, ages, reported, fit_claim = KEYS[13], KEYS[14], KEYS[15], KEYS[16]
local listed, listed_keys = KEYS[17], KEYS[18]

local function entry_id(number)
  return string.format('%d-0', number)
end

local function number_of(entry)
  return tonumber(string.match(entry[1], '^%d+'))
end

-- Nil for a field that is missing or was written over with something else.
local function count_in(key, field)
  return tonumber(string.match(redis.call('HGET', key, field) or '', '^%d+$') or '')
end

-- The token is compared too: a failover, or a model made again, reuses numbers.
local function in_log(number, token)
  local entry = redis.call('XRANGE', log, entry_id(number), entry_id(number))[1]
  return entry ~= nil and entry[2][2] == token
end

local function generation_now()
  return redis.call('TYPE', generation).ok == 'hash' and count_in(generation, 'since') or 0
end

local function now_ms()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
end

local function set_fields(key, first_argument)
  for i = first_argument, #ARGV, 2 do
    redis.call('HSET', key, ARGV[i], ARGV[i + 1])
  end
end

-- A large value is a reference to a hash of pieces, which expires until something holds it.
-- `held` maps each holder ('snapshot', 'checkpoint NAME' or 'entry NUMBER') to its value.
local function reference_in(data)
  return string.match(data, '^pieces:(%x+):(%d+):(%d+)$')
end

local function pieces_of(value)
  return string.sub(log, 1, -#'log' - 1) .. 'pieces:' .. value
end

local function stored_size(data)
  local _, _, size = reference_in(data)
  return tonumber(size or #data)
end

local function require_pieces(data)
  local value, count = reference_in(data)
  if value and redis.call('HLEN', pieces_of(value)) ~= tonumber(count) then
    error('LAPSED')
  end
end

local function release(holder)
  local value = redis.call('HGET', held, holder)
  if value then
    redis.call('UNLINK', pieces_of(value))
    redis.call('HDEL', held, holder)
  end
end

local function hold(holder, data)
  local value = reference_in(data)
  if value ~= redis.call('HGET', held, holder) then
    release(holder)
  end
  if value then
    redis.call('HSET', held, holder, value)
    redis.call('PERSIST', pieces_of(value))
  end
end

local function release_all(is_gone)
  for _, holder in ipairs(redis.call('TYPE', held).ok == 'hash' and redis.call('HKEYS', held) or {}) do
    if is_gone(holder) then
      release(holder)
    end
  end
end

