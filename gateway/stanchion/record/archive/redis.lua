-- The history. `order` lists each batch's ids and tags, which is what it takes to delete it.
local call, prefix = redis.call, ARGV[1] .. 'h:'
local request = cmsgpack.unpack(ARGV[2])
local REPEATS_WITHIN, EXPIRED_AT_ONCE = 3600, 1000
local run = {}

local function add_sum(key, life, field, counts)
  local stored = call('HGET', prefix .. key, field)
  for i, count in ipairs(stored and cmsgpack.unpack(stored) or {}) do
    counts[i] = (counts[i] or 0) + count
  end
  call('HSET', prefix .. key, field, cmsgpack.pack(counts))
  call('EXPIRE', prefix .. key, life)
end

local function add_batch(id, contents, bodies, details, names, sums)
  if not call('SET', prefix .. 'b:' .. id, '', 'NX', 'EX', REPEATS_WITHIN) then return end
  local _, ids, tagged = unpack(cmsgpack.unpack(contents))
  for i, record in ipairs(ids) do call('SET', prefix .. 'r:' .. record, bodies[i]) end
  for _, detail in ipairs(details) do
    call('SET', prefix .. 'd:' .. detail[1], detail[2], 'PX', detail[3])
  end
  for tag, members in pairs(tagged) do call('ZADD', prefix .. 't:' .. tag, unpack(members)) end
  call('ZADD', prefix .. 'tags', unpack(names))
  for _, sum in ipairs(sums) do add_sum(unpack(sum)) end
  call('RPUSH', prefix .. 'order', contents)
  call('INCRBY', prefix .. 'count', #ids)
end

function run.add(batches)
  for _, batch in ipairs(batches) do add_batch(unpack(batch)) end
  return true
end

function run.expire(before, most)
  local deleted = 0
  while deleted < EXPIRED_AT_ONCE do
    local contents = call('LINDEX', prefix .. 'order', 0)
    if not contents then return false end
    local newest, ids, tagged = unpack(cmsgpack.unpack(contents))
    if newest >= before and tonumber(call('GET', prefix .. 'count')) <= most then return false end
    for _, id in ipairs(ids) do call('DEL', prefix .. 'r:' .. id, prefix .. 'd:' .. id) end
    for tag, members in pairs(tagged) do
      local key = prefix .. 't:' .. tag
      for i = 2, #members, 2 do call('ZREM', key, members[i]) end
      if call('EXISTS', key) == 0 then call('ZREM', prefix .. 'tags', tag) end
    end
    call('LPOP', prefix .. 'order')
    call('DECRBY', prefix .. 'count', #ids)
    deleted = deleted + #ids
  end
  return true
end

return cmsgpack.pack(run[request[1]](unpack(request, 2)))
