# Ruby programs whose stacks are known. Usage: ruby cases.rb CASE
require "timeout"
require "zlib"
Warning[:experimental] = false

def spin(turns = 20_000)
  turns -= 1 while turns > 0 # spin
end

module Shop
  module Priced
    def größe = spin
  end

  class Cart
    include Priced

    def self.open = new.total

    def total
      "cart" =~ /art/ # which takes the method's place in its frame
      [1].each { [1].map { größe } }
    end
  end

  Late = Class.new { @name = "Other".freeze }
  Late.class_eval { def go = Cart.open }

  def self.serve = Late.new.go
end

def names = Shop.serve

def descend(depth) = depth.zero? ? spin : descend(depth - 1)
def too_deep = descend(2000)

def compress(text) = loop { Zlib::Deflate.deflate(text) }
def count = loop { spin(10_000).then { Thread.pass } }

# Newer versions of zlib take the lock for each piece of output, so the other thread hands it over.
def threads
  Thread.new { compress(Random.new(1).bytes(4_000_000).unpack1("h*")) }
  Thread.new { count }.join
end

def in_first = spin(30_000)
def in_second = spin(10_000)

def fibers
  first = Fiber.new { loop { Fiber.yield(in_first) } }
  second = Fiber.new { loop { Fiber.yield(in_second) } }
  loop { [first, second].each(&:resume) }
end

def ractors
  Ractor.new { loop { in_first } }
  loop { in_second }
end

def forked
  Process.wait(fork { 1000.times { spin } && exit!(0) })
end

def called_back
  Zlib::Inflate.new.inflate($packed ||= Zlib::Deflate.deflate("x" * 200_000)) { spin }
end

def far_lines
  filler = "a = a.succ if never\n" * 1000
  work = "n = 20_000; n -= 1 while n > 0\n"
  eval("def far(a, never)\n#{filler}#{work}#{filler}#{work}end", binding, "far.rb")
  loop { far(0, false) }
end

# Each class, its method and its file have names that agree, and all are soon freed or moved.
def generated
  GC.auto_compact = true
  (0..).each do |turn|
    kind = turn.odd? ? "odd" : "evn"
    name = kind.capitalize
    eval("class #{name}; def #{kind} = [1].each { spin }; end", TOPLEVEL_BINDING, "#{kind}.rb")
    Object.const_get(name).new.then { |made| turn.odd? ? from_odd(made) : from_evn(made) }
    Object.send(:remove_const, name)
    GC.start(full_mark: false) if turn % 7 == 0
    GC.compact if turn % 101 == 0
  end
end

def from_odd(made) = made.odd
def from_evn(made) = made.evn

# The test finds the frame of `marked` by its receiver, and overwrites it.
class Integer
  def marked = Object.new.send(:forever)
end

def forever
  puts "inside"
  $stdout.flush
  spin while true
end

def corrupt = (0x5eed5eed << 24).marked

def in_queue(queue) = queue.pop
def in_read(pipe) = pipe.gets

def waits
  reader, _writer = IO.pipe
  Thread.new { in_read(reader) }
  Thread.new { Timeout.timeout(60) { in_queue(Queue.new) } }
  sleep
end

puts "ready"
$stdout.flush
loop { send(ARGV[0]) }
