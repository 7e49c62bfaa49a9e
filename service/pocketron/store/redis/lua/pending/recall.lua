local overdue_too, now, records = ARGV[1] == '1', now_ms(), {}
for i = 2, #ARGV do
  local record = redis.call('HGET', pending, ARGV[i])
  local stage, expires = nil, nil
  if record then
    stage, expires = stage_of(ARGV[i])
  end
  records[i - 1] = stage and (expires > now or (stage == WAITING and overdue_too)) and record or ''
end
return records
