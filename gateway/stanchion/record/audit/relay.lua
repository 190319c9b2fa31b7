-- Adds audit chunks to a stream that keeps its latest bytes, or reads other replicas' from it.
local call, stream, size = redis.call, ARGV[1] .. 'audit:relay', ARGV[1] .. 'audit:relay-size'
local request = cmsgpack.unpack(ARGV[2])
local run = {}

function run.add(replica, chunks, most_bytes)
  local bytes
  for _, chunk in ipairs(chunks) do
    call('XADD', stream, '*', replica, chunk)
    bytes = call('INCRBY', size, #chunk)
  end
  while bytes > most_bytes do
    local oldest = call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
    if not oldest then return call('DEL', size) end
    call('XDEL', stream, oldest[1])
    bytes = call('DECRBY', size, #oldest[2][2])
  end
  return true
end

function run.read(replica, after, most)
  local chunks = {}
  for _, entry in ipairs(call('XRANGE', stream, '(' .. after, '+', 'COUNT', most)) do
    after = entry[1]
    if entry[2][1] ~= replica then chunks[#chunks + 1] = entry[2][2] end
  end
  return {chunks, after}
end

return cmsgpack.pack(run[request[1]](unpack(request, 2)))
