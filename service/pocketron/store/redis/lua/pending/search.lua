local page, found = redis.call('HSCAN', pending, ARGV[1], 'COUNT', ARGV[2]), {}
for place = 1, #page[2], 2 do
  local id, record = page[2][place], page[2][place + 1]
  for i = 3, id == PENDING_BYTES and 0 or #ARGV do
    if string.find(record, ARGV[i], HEADER + 1, true) then
      table.insert(found, id)
      table.insert(found, record)
      break
    end
  end
end
return { found, page[1] }
