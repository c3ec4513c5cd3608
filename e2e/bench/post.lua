-- For wrk: posts each line of a file in turn, or else gets the URL, and then prints one line of JSON.
local requests, turn = {}, 0

function init(args)
  local headers = { ["Content-Type"] = "application/json", Authorization = args[2] ~= "" and "Bearer " .. args[2] or nil }
  -- What a gateway says of the request, and who is attending where the body can't say.
  if wrk.path:find("^/v1/authz") then headers["X-Forwarded-Proto"], headers["Host"] = "http", "tools.shop.svc:8000" end
  if not wrk.path:find("^/v1/proposals") then headers["X-Kuberein-Human"] = "h" end
  -- With no `request` function wrk sends one fixed GET, as fast as it can.
  if args[1] == "" then return end
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
  request = function()
    turn = turn % #requests + 1
    return requests[turn]
  end
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests": %d, "rate": %f, "p50": %d, "p99": %d, "errors": %d}',
    summary.requests, summary.requests / summary.duration * 1e6, latency:percentile(50), latency:percentile(99),
    e.connect + e.read + e.write + e.status + e.timeout))
end
