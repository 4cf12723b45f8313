# A catalogue: Rack under Puma.
require "json"
require "net/http"
require "zlib"

class Catalog
  RULES = Array.new(Integer(ENV.fetch("RULES", 100)) * 150) { |n| [n % 7, n % 13] }
  BACKEND = URI(ENV.fetch("BACKEND_URL"))

  def best_discount(item)
    RULES.map { |category, percent| category == item % 7 ? percent : 0 }.max
  end

  def render_page(item)
    Zlib.deflate(JSON.pretty_generate(Array.new(1500) { |line| { item: item, line: "line #{line}" } })).size
  end

  def check_stock
    Integer(ENV.fetch("LOOKUPS", 1)).times.sum { Net::HTTP.get(BACKEND).size }
  end

  def call(env)
    answer = case env["PATH_INFO"]
             when %r{^/quote/(\d+)} then { discount: best_discount($1.to_i), page: render_page(7) }
             when "/availability" then { stock: check_stock }
             else {}
             end
    body = JSON.generate(answer)
    [200, { "content-length" => body.bytesize.to_s }, [body]]
  end
end

run Catalog.new
