# usage: load.rb pause|work SECONDS. See bench/runtimes.py.
require "erb"
require "json"

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

def gaps_during(seconds)
  gaps = []
  last = now
  stop = last + (seconds * 1e9).to_i
  while last < stop
    time = now
    gaps << time - last if time - last > 2000
    last = time
  end
  gaps
end

def pause(seconds)
  gaps_during(1.5)
  gaps = gaps_during(seconds).sort
  puts "median_ns=#{gaps[gaps.size / 2] || 0} total_ns=#{gaps.sum}"
end

def work(seconds)
  page = ERB.new("<% rows.each do |row| %><li><%= ERB::Util.h(row.inspect) %></li><% end %>")
  stop = now + seconds * 1e9
  while now < stop
    rows = JSON.parse(JSON.generate(Array.new(300) { |n| { "id" => n, "name" => "item #{n * 7 % 13}" } }))
    page.result_with_hash(rows: rows.sort_by { |row| row["name"] }.group_by { |row| row["id"] % 9 })
  end
end

# Under frames that all differ, since recursion is cheaper to read.
body = ARGV[0]
32.times { |level| body = eval("def level_#{level}(seconds) = #{body}(seconds)") }
send(body, Float(ARGV[1]))
