# The modes that tests/runtimes/languages.py describes.

def sixty(turns = 60_000)
  turns -= 1 while turns > 0 # sixty
end

def thirty(turns = 30_000)
  turns -= 1 while turns > 0 # thirty
end

def ten(turns = 10_000)
  turns -= 1 while turns > 0 # ten
end

def split
  sixty
  thirty
  ten
end

def descend(depth) = depth == 1 ? sixty : descend(depth - 1)

def timed
  began = Time.now
  20.times { descend(30) }
  puts Time.now - began
end

def nap(seconds) = sleep(seconds)

def repeat(mode, seconds)
  last = Time.now + seconds
  while Time.now < last
    case mode
    when "split" then split
    when "deep" then descend(200)
    when "timed" then timed
    when "naps" then nap(0.01)
    else nap(60)
    end
  end
end

$stdout.sync = true
puts "ready"
repeat(ARGV[0], ARGV[1].to_f)
