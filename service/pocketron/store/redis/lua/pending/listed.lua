local found = {}
for i = 2, #ARGV do
  -- No id holds the byte 255, and no key goes on with it.
  local after, list_end = '(' .. ARGV[i] .. '\255', '(' .. ARGV[i]:sub(1, 2) .. '\255'
  found[i - 1] = redis.call('ZRANGEBYLEX', listed, after, list_end, 'LIMIT', 0, ARGV[1])
end
return found
