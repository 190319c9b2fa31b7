-- Sends the body in arg 1, with a new stretch of the words in arg 2 in place of @NEW@.
-- Arg 3 is that stretch's size in bytes, and arg 4 the mean pause between requests in ms.
local before, after, text, size, pause
local starts, count = {}, 0

local function read(path)
  local file = assert(io.open(path))
  return file:read("*a")
end

function init(args)
  before, after = read(args[1]):match("^(.*)@NEW@(.*)$")
  size, pause = tonumber(args[3]), tonumber(args[4])
  local words, length = {}, 0
  for word in io.lines(args[2]) do
    words[#words + 1], starts[#starts + 1], length = word, length + 1, length + #word
  end
  text = table.concat(words)
  math.randomseed(os.time())
  if pause > 0 then
    delay = function() return math.floor(math.random() * 2 * pause + 0.5) end
  end
end

function request()
  local first = math.random(math.floor(#starts * 0.9))
  local last = first
  while starts[last] - starts[first] < size do last = last + 1 end
  count = count + 1
  local new = math.random(999) .. "/" .. count .. ". " .. text:sub(starts[first], starts[last] - 1)
  return wrk.format("POST", nil, nil, before .. new .. after)
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\n{"rate": %f, "p50": %f, "p99": %f, "failed": %f}\n',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000,
    latency:percentile(99) / 1000,
    (errors.status + errors.read + errors.write + errors.timeout) / math.max(1, summary.requests)))
end
