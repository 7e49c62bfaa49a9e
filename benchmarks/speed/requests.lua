-- For wrk: send the requests of a file in turn, and print the totals as JSON.
-- Each request is its method, path, content type and body with tabs between, and a zero byte after.
local requests, turn = {}, 0

function init(arguments)
  local text = io.open(arguments[1]):read('*a')
  for method, path, kind, body in text:gmatch('(%u+)\t(%S+)\t(%S+)\t(%Z*)%z') do
    table.insert(requests, wrk.format(method, path, { ['Content-Type'] = kind }, body))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"rate": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
