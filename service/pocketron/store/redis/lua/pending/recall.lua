local overdue_too, now, records = ARGV[1] == '1', now_ms(), {}
-- WAIT covers all that came before a connection's last write, so this needs one.
if ARGV[2] == '1' and redis.call('EXISTS', snapshot) == 1 then
  redis.call('HDEL', snapshot, '') -- takes no room, so that a full Redis lets the script go on
  redis.call('HINCRBY', snapshot, 'unlabelled', 0)
end
for i = 3, #ARGV do
  local record = redis.call('HGET', pending, ARGV[i])
  local stage, expires = nil, nil
  if record then
    stage, expires = stage_of(ARGV[i])
  end
  local is_kept = stage == REPORTED or (stage == WAITING and overdue_too)
  records[i - 2] = stage and (expires > now or is_kept) and record or ''
end
return records
