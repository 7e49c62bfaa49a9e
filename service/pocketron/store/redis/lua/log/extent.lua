local first = redis.call('XRANGE', log, '-', '+', 'COUNT', 1)[1]
return { generation_now(), first and number_of(first) or 0 }
