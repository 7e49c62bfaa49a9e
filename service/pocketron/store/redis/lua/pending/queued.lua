local start, before_end, most = ARGV[1], '(' .. ARGV[2], tonumber(ARGV[3])
local late_share, most_bytes = tonumber(ARGV[4]), tonumber(ARGV[5])

-- Each id followed by its record.
local function with_records(ids, count)
  local found, bytes = {}, 0
  for place = 1, math.min(#ids, count) do
    if bytes >= most_bytes then
      break
    end
    local record = redis.call('HGET', pending, ids[place]) or ''
    found[2 * place - 1], found[2 * place] = ids[place], record
    bytes = bytes + #record
  end
  return found
end

local function first_in(index)
  return redis.call('ZRANGEBYSCORE', index, start, before_end, 'WITHSCORES', 'LIMIT', 0, most + 1)
end

local silent, labelled = first_in(ages), first_in(reported)
local merged, times, i, j = {}, {}, 1, 1
while silent[i] or labelled[j] do
  if not labelled[j] or (silent[i] and tonumber(silent[i + 1]) < tonumber(labelled[j + 1])) then
    merged[#merged + 1], times[#times + 1], i = silent[i], silent[i + 1], i + 2
  else
    merged[#merged + 1], times[#times + 1], j = labelled[j], labelled[j + 1], j + 2
  end
end

local count = math.min(math.ceil(late_share * redis.call('ZCOUNT', reported, 0, '(' .. start)), most)
local late = with_records(count > 0 and redis.call('ZRANGE', reported, 0, count - 1) or {}, count)
local in_turn = with_records(merged, most)
return { in_turn, late, tonumber(times[#in_turn / 2 + 1] or ARGV[2]) }
