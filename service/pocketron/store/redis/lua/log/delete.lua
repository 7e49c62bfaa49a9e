local existed = redis.call('EXISTS', log, snapshot, lost) > 0
local ended = generation_now()
release_all(function() return true end)
redis.call('UNLINK', unpack(KEYS)) -- large keys are freed without holding up other models
if existed or ended > 0 then -- a resend too, which gives WAIT a write to wait for
  end_generation(ended)
end
return existed and 1 or 0
