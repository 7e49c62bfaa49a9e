local last, bytes_left, entries_left = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local reply = {}

while is_stream(log) and bytes_left > 0 and #reply < entries_left do
  local entry = redis.call('XRANGE', log, entry_id(last + 1), '+', 'COUNT', 1)[1]
  if entry == nil then
    break
  end
  local payload = entry[2][4] or ''
  last = number_of(entry)
  bytes_left = bytes_left - stored_size(payload)
  table.insert(reply, { last, entry[2][2] or '', payload })
end
return reply
