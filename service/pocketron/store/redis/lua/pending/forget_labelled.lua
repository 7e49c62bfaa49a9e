local ids = redis.call('ZRANGE', settled, 0, 999)
for _, id in ipairs(ids) do
  forget(LABELLED, id)
end
return #ids
