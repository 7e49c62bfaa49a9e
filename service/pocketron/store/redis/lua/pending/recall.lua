local overdue_too, now, records = ARGV[1] == '1', now_ms(), {}
for i = 2, #ARGV do
  records[i - 1] = live_record(ARGV[i], now, overdue_too) or ''
end
return records
