local start, before_end, most = ARGV[1], '(' .. ARGV[2], tonumber(ARGV[3])
local late_share, most_bytes = tonumber(ARGV[4]), tonumber(ARGV[5])
local READ_AT_ONCE = 16

-- Each id followed by its record.
local function with_records(ids)
  local found, bytes, count = {}, 0, math.min(#ids, most)
  for first = 1, count, READ_AT_ONCE do
    local last = math.min(first + READ_AT_ONCE - 1, count)
    local records = redis.call('HMGET', pending, unpack(ids, first, last))
    for place = first, last do
      local record = records[place - first + 1] or ''
      found[2 * place - 1], found[2 * place] = ids[place], record
      bytes = bytes + #record
      if bytes >= most_bytes then
        return found
      end
    end
  end
  return found
end

-- Scores are slow to read, so each reported id finds its place among the silent ones by a count.
local silent = redis.call('ZRANGEBYSCORE', ages, start, before_end, 'LIMIT', 0, most + 1)
local labelled = redis.call('ZRANGEBYSCORE', reported, start, before_end, 'WITHSCORES', 'LIMIT', 0, most + 1)
local merged, taken = {}, 0
local function take_silent(count)
  while taken < math.min(count, #silent) do
    taken = taken + 1
    merged[#merged + 1] = silent[taken]
  end
end
for i = 1, #labelled, 2 do
  if #merged > most then
    break
  end
  take_silent(redis.call('ZCOUNT', ages, start, '(' .. labelled[i + 1]))
  merged[#merged + 1] = labelled[i]
end
take_silent(#silent)

local count = math.min(math.ceil(late_share * redis.call('ZCOUNT', reported, 0, '(' .. start)), most)
local late = with_records(count > 0 and redis.call('ZRANGE', reported, 0, count - 1) or {})
local in_turn = with_records(merged)
local left_out = merged[#in_turn / 2 + 1]
local reached = left_out and (redis.call('ZSCORE', ages, left_out) or redis.call('ZSCORE', reported, left_out))
return { in_turn, late, tonumber(reached or ARGV[2]) }
