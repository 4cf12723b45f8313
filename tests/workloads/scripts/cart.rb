# Spends its time 3:1 in two methods, in a callback, and asleep. usage: cart.rb SECONDS
# It prints what each took by its own clock, as "name nanoseconds".

module Shop
  class Cart
    def heavy
      sum = step = 0
      while step < 150_000
        sum = (sum + Cart.price(step)) % 1009 # The hot line.
        step += 1
      end
    end

    def light
      sum = step = 0
      while step < 50_000
        sum = (sum + Cart.price(step)) % 1009
        step += 1
      end
    end

    def order
      (1..2000).to_a.sort { |one, other| Cart.price(one) <=> Cart.price(other) }
    end

    def nap
      sleep 0.3
    end

    def self.price(item)
      item * 7 % 13
    end
  end
end

def timed(cart, name, spent, clock = Process::CLOCK_THREAD_CPUTIME_ID)
  start = Process.clock_gettime(clock, :nanosecond)
  cart.send(name) # The call.
  spent[name] += Process.clock_gettime(clock, :nanosecond) - start
end

def serve(seconds, spent)
  cart = Shop::Cart.new
  timed(cart, :nap, spent, Process::CLOCK_MONOTONIC)
  %i[heavy light order].each { |name| timed(cart, name, spent) } while spent.values.sum < seconds * 1e9
end

spent = Hash.new(0)
Thread.new { serve(ARGV[0].to_f, spent) }.join
spent.each { |name, nanoseconds| puts "#{name} #{nanoseconds}" }
