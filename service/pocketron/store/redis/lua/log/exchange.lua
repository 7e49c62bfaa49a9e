-- Reading and appending are one step, so a worker has seen every entry before its own.
-- A resend after a lost reply finds its token among them, and is not appended twice.
local last, last_token, token, payload = tonumber(ARGV[1]), ARGV[2], ARGV[3], ARGV[4]
local bytes_left, entries_left = tonumber(ARGV[5]), tonumber(ARGV[6])

-- Looking at an entry copies all of it, so a large last one leaves its token beside the snapshot.
local LARGE_BYTES = 16384
local after_large = redis.call('HGET', snapshot, 'large') == last_token and redis.call('XLEN', log) > 0

local backlog = count_in(snapshot, 'backlog')
if not backlog or not (after_large or in_log(last, last_token)) then
  return {}
end

local reply, resent = { 1, backlog }, false
while true do
  local entry = redis.call('XRANGE', log, entry_id(last + 1), '+', 'COUNT', 1)[1]
  if entry == nil then
    break
  end
  if bytes_left <= 0 or entries_left <= 0 then
    reply[1] = 0
    return reply
  end
  local entry_token, entry_payload = entry[2][2] or '', entry[2][4] or ''
  last = number_of(entry)
  resent = resent or entry_token == token
  bytes_left, entries_left = bytes_left - stored_size(entry_payload), entries_left - 1
  table.insert(reply, { last, entry_token, entry_payload })
end

if token ~= '' then
  if not resent then
    require_pieces(payload)
    redis.call('XADD', log, entry_id(last + 1), 'token', token, 'payload', payload)
    if reference_in(payload) then
      hold(string.format('entry %d', last + 1), payload)
    end
    redis.call('HSET', snapshot, 'large', #payload > LARGE_BYTES and token or 'none')
    table.insert(reply, { last + 1, token, '' })
  end
  -- Written on a resend too, since WAIT only waits for its own connection's writes.
  reply[2] = redis.call('HINCRBY', snapshot, 'backlog', resent and 0 or stored_size(payload))
end
return reply
