-- One batch of store operations. Accounts and rates are read once and written once.
local call, prefix = redis.call, ARGV[1]
local owner, batch, rate_slices, rounds, operations = unpack(cmsgpack.unpack(ARGV[2]))
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local FENCE_LIFE, PURGED_AT_ONCE = 7 * 86400, 1000

local function whole(number) return string.format('%.0f', number) end
local function milliseconds(ttl) return string.format('%d', math.max(1, ttl * 1000)) end
local function plus(a, b) return {a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]} end
local NOTHING = {0, 0, 0, 0}

local function set(key, value, ttl)
  if ttl then
    call('SET', prefix .. key, value, 'PX', milliseconds(ttl))
  else
    call('SET', prefix .. key, value)
  end
end

local function load(key)
  local stored = call('GET', prefix .. key)
  return stored and cmsgpack.unpack(stored)
end

-- Accounts: what is used, what is granted, and what each process has reserved.
local ledgers, changed, living = {}, {}, {[owner] = true}

local function ledger(key)
  local found = ledgers[key]
  if not found then
    found = load(key) or {NOTHING, NOTHING, {}}
    for other in pairs(found[3]) do
      if living[other] == nil then living[other] = call('EXISTS', prefix .. other) == 1 end
      if not living[other] then found[3][other] = nil end
    end
    ledgers[key] = found
  end
  return found
end

local function reserved(account)
  local total = NOTHING
  for _, part in pairs(account[3]) do total = total == NOTHING and part or plus(total, part) end
  return total
end

local function balance(account, held)
  if account[1] == NOTHING and account[2] == NOTHING and held == NOTHING then return false end
  return {account[1], held, account[2]}
end

-- Lists: a sorted set by rank, one by expiry, and for each key the name of its list.
local function take_off(index, key)
  call('ZREM', prefix .. index, key)
  call('ZREM', prefix .. 'e' .. index, key)
end

local function purge(index, most)
  local due = call('ZRANGEBYSCORE', prefix .. 'e' .. index, '-inf', now, 'LIMIT', 0, most)
  for _, key in ipairs(due) do take_off(index, key) end
end

local rates, run = {}, {}

function run.get(keys)
  local values = {}
  for i, key in ipairs(keys) do values[i] = call('GET', prefix .. key) end
  return values
end

function run.put(_, entries, ttl)
  for _, entry in ipairs(entries) do set(entry[1], entry[2], ttl) end
  return true
end

function run.swap(keys, parts)
  for i, key in ipairs(keys) do
    if call('GET', prefix .. key) ~= (parts[i][1] or false) then return false end
  end
  for i, key in ipairs(keys) do
    local _, value, ttl, index, rank = unpack(parts[i], 1, 5)
    if value then set(key, value, ttl) else call('DEL', prefix .. key) end
    local earlier = call('GET', prefix .. 'm' .. key)
    if earlier then
      take_off(earlier, key)
      call('DEL', prefix .. 'm' .. key)
    end
    if value and index then
      purge(index, 2)
      set('m' .. key, index, ttl)
      call('ZADD', prefix .. index, rank, key)
      call('ZADD', prefix .. 'e' .. index, ttl and now + ttl or '+inf', key)
    end
  end
  return true
end

function run.listed(_, index, newest_first, limit, offset)
  local rows = {}
  if limit == 0 then return rows end
  purge(index, PURGED_AT_ONCE)
  local range = newest_first and 'ZREVRANGE' or 'ZRANGE'
  while #rows < limit do
    local keys = call(range, prefix .. index, whole(offset + #rows), whole(offset + limit - 1))
    if #keys == 0 then break end
    for _, key in ipairs(keys) do
      local value = call('GET', prefix .. key)
      if value then rows[#rows + 1] = {key, value} else take_off(index, key) end
    end
  end
  return rows
end

function run.count(_, index)
  return call('ZCOUNT', prefix .. 'e' .. index, now, '+inf')
end

-- A log's first item is the microsecond in which it began. Cursors count on from there, so they
-- also rise when an expired log starts again.
function run.append(_, log, entry, ttl, links)
  local key = prefix .. log
  if call('RPUSH', key, entry) == 1 then call('LPUSH', key, whole(now * 1e6)) end
  call('PEXPIRE', key, milliseconds(ttl))
  return run.put(nil, links, ttl)
end

function run.read(_, log, after)
  local began = call('LINDEX', prefix .. log, '0')
  if not began then return {{}, after} end
  local had = math.max(0, (tonumber(after) or 0) - began)
  local entries = call('LRANGE', prefix .. log, whole(had + 1), '-1')
  return {entries, whole(began + had + #entries)}
end

function run.reserve(_, targets, amount)
  local made, balances = true, {}
  for i, target in ipairs(targets) do
    local account, caps = ledger(target[1]), target[2]
    local used, granted, held = account[1], account[2], reserved(account)
    balances[i] = balance(account, held)
    for n = 1, 4 do
      if caps[n] >= 0 and used[n] + held[n] + amount[n] > caps[n] + granted[n] then made = false end
    end
  end
  if made then
    for _, target in ipairs(targets) do
      local parts = ledgers[target[1]][3]
      parts[owner] = parts[owner] and plus(parts[owner], amount) or amount
      changed[target[1]] = target[3]
    end
  end
  return {made, balances}
end

function run.balances(keys)
  local balances = {}
  for i, key in ipairs(keys) do balances[i] = balance(ledger(key), reserved(ledger(key))) end
  return balances
end

function run.grant(keys, ttl, extra)
  local account = ledger(keys[1])
  account[2], changed[keys[1]] = plus(account[2], extra), ttl
  return true
end

-- A sliding window of slices: first time, last time, requests.
function run.hit(keys, limit, window)
  local rate = rates[keys[1]]
  if not rate then
    rate = {slices = {}, total = 0, window = window}
    for _, slice in ipairs(load(keys[1]) or {}) do
      if slice[2] > now - window then
        rate.slices[#rate.slices + 1], rate.total = slice, rate.total + slice[3]
      end
    end
    rates[keys[1]] = rate
  end
  if rate.total >= limit then
    local left = rate.total
    for _, slice in ipairs(rate.slices) do
      left = left - slice[3]
      if left < limit then return slice[2] + window - now end
    end
    return window
  end
  local last = rate.slices[#rate.slices]
  if last and now - last[1] < window / rate_slices then
    last[2], last[3] = now, last[3] + 1
  else
    rate.slices[#rate.slices + 1] = {now, now, 1}
  end
  rate.total = rate.total + 1
  return 0
end

function run.lease(keys, holder, ttl)
  local free = (call('GET', prefix .. keys[1]) or holder) == holder
  if free then set(keys[1], holder, ttl) end
  return free
end

-- The fence stops a batch that timed out and arrives after its successor, and a round of
-- settlements that is sent again because its answer was lost.
if batch > 0 then
  local last_batch, last_round = unpack(load('f' .. owner) or {0, 0})
  if batch <= last_batch then return redis.error_reply('ERR a later batch has already run') end
  for _, round in ipairs(rounds) do
    for _, settlement in ipairs(round[2]) do
      local key, ttl, used, held = unpack(settlement)
      local account = ledger(key)
      if round[1] > last_round then account[1] = plus(account[1], used) end
      local holds = held[1] ~= 0 or held[2] ~= 0 or held[3] ~= 0 or held[4] ~= 0
      account[3][owner], changed[key] = holds and held or nil, ttl
    end
    last_round = math.max(last_round, round[1])
  end
  set('f' .. owner, cmsgpack.pack({batch, last_round}), FENCE_LIFE)
end

local results = {}
for i, operation in ipairs(operations) do
  results[i] = run[operation[1]](unpack(operation, 2, 6))
end
for key, ttl in pairs(changed) do set(key, cmsgpack.pack(ledgers[key]), ttl) end
for key, rate in pairs(rates) do set(key, cmsgpack.pack(rate.slices), rate.window) end
return cmsgpack.pack(results)
