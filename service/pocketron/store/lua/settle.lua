-- The id may have been used again since its label was learned: only its own ticket settles it.
for i = 1, #ARGV, 2 do
  local record = redis.call('HGET', pending, ARGV[i])
  if record and #record > HEADER and string.sub(record, 1, TICKET) == ARGV[i + 1] then
    redis.call('HSET', pending, ARGV[i], string.sub(record, 1, HEADER))
    redis.call('HINCRBY', pending, PENDING_BYTES, HEADER - #record)
  end
end
return 1
