-- Calls, tables, strings and sorting, for an interpreter's own profile: mixed.lua ROUNDS SEED
local rounds, state = tonumber(arg[1]), tonumber(arg[2])

local function random(limit)
  state = (state * 1103515245 + 12345) % 2147483648
  return state // 65536 % limit + 1
end

local function tree(depth)
  return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)}
end

local function size(node)
  return node[1] and size(node[1]) + size(node[2]) + 1 or 1
end

local function count_words()
  local words, counts, kinds = {}, {}, 0
  for i = 1, 2000 do
    words[i] = string.char(96 + random(26), 96 + random(26)) .. random(9)
  end
  for word in table.concat(words, " "):gmatch("%a+") do
    kinds = kinds + (counts[word] and 0 or 1)
    counts[word] = (counts[word] or 0) + 1
  end
  return kinds
end

local function median()
  local numbers = {}
  for i = 1, 1000 do numbers[i] = random(30000) end
  table.sort(numbers, function(one, other) return one < other end)
  return numbers[500]
end

local function primes(limit)
  local crossed, found = {}, 0
  for i = 2, limit do
    if not crossed[i] then
      found = found + 1
      for multiple = i * i, limit, i do crossed[multiple] = true end
    end
  end
  return found
end

local sum = 0
for _ = 1, rounds do
  sum = sum + size(tree(9 + random(2))) + count_words() + median() + primes(8000 + random(4000))
end
print(sum)
