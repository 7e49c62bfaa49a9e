local now, records = now_ms(), {}
for i, id in ipairs(ARGV) do
  records[i] = live_record(id, now) or ''
end
return records
