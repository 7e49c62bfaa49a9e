local first = is_stream(log) and redis.call('XRANGE', log, '-', '+', 'COUNT', 1)[1]
return { generation_now(), first and number_of(first) or 0 }
