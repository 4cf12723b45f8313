// A text search service.

#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <sstream>
#include <unordered_map>
#include <vector>

#include "http_server.h"

using namespace std::chrono_literals;

// As if each were in a file of its own.
#define OUT_OF_LINE __attribute__((noinline))

int Setting(const char* name, int fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : std::atoi(value);
}

double CpuSeconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

class Metrics {
 public:
  void Count(const std::string& name, double amount) {
    const std::lock_guard lock(mutex_);
    counters_[name] += amount;
  }

  std::string Show() {
    const std::lock_guard lock(mutex_);
    std::string shown = "{\"cpu_seconds\":" + std::to_string(CpuSeconds(CLOCK_PROCESS_CPUTIME_ID));
    for (const auto& [name, value] : counters_)
      shown += ",\"" + name + "\":" + std::to_string(value);
    return shown + "}";
  }

 private:
  std::mutex mutex_;
  std::map<std::string, double> counters_;
};

Metrics metrics;
std::string corpus;

OUT_OF_LINE std::vector<std::string> Tokenize(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

OUT_OF_LINE std::vector<int> CountTerms(const std::vector<std::string>& words) {
  std::unordered_map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  std::vector<int> frequencies;
  frequencies.reserve(counts.size());
  for (const auto& [word, count] : counts) frequencies.push_back(count);
  return frequencies;
}

OUT_OF_LINE double ScoreDocuments(const std::vector<int>& frequencies) {
  static const int signals = Setting("RULES", 100);
  double score = 0;
  for (const int frequency : frequencies) {
    for (int signal = 1; signal <= signals; ++signal)
      score += std::log(frequency + signal) / signal;
  }
  return score;
}

OUT_OF_LINE std::size_t FormatResults(const std::vector<int>& frequencies, double score) {
  std::ostringstream page;
  for (const int frequency : frequencies) page << "<li>" << score / frequency << "</li>";
  return page.str().size();
}

OUT_OF_LINE std::size_t RunQuery(int) {
  const std::vector<int> frequencies = CountTerms(Tokenize(corpus));
  const double start = CpuSeconds(CLOCK_THREAD_CPUTIME_ID);
  const double score = ScoreDocuments(frequencies);
  metrics.Count("pricing_seconds", CpuSeconds(CLOCK_THREAD_CPUTIME_ID) - start);
  return FormatResults(frequencies, score);
}

OUT_OF_LINE std::size_t SuggestTerms(int) {
  std::vector<std::string> words = Tokenize(corpus);
  std::sort(words.begin(), words.end());
  return std::unique(words.begin(), words.end()) - words.begin();
}

OUT_OF_LINE std::size_t HashPassword(int n) {
  std::size_t digest = n;
  for (int round = 0; round < 100; ++round)
    digest ^= std::_Hash_bytes(corpus.data(), 65536, digest);
  return digest;
}

OUT_OF_LINE std::size_t CachePreview(int n) {
  static std::mutex mutex;
  static std::unordered_map<int, std::string> previews;
  const std::lock_guard lock(mutex);
  if (previews.try_emplace(n % 400, corpus, 0, 65536).second) metrics.Count("cached_bytes", 65536);
  return previews.size();
}

OUT_OF_LINE std::size_t ExportDocuments(int) {
  const std::vector<std::string> rows(128, corpus.substr(0, 4096));
  metrics.Count("churned_bytes", 128 * 4096);
  return rows.size();
}

OUT_OF_LINE std::size_t RememberSession(int) {
  static std::mutex mutex;
  static std::vector<std::string> history;
  const std::lock_guard lock(mutex);
  history.insert(history.end(), 32, corpus.substr(0, 2048));
  metrics.Count("retained_bytes", 32 * 2048);
  return history.size();
}

OUT_OF_LINE std::size_t FetchDocument(int) {
  const sockaddr_in address = HttpServer::Loopback(Setting("BACKEND_PORT", 0));
  const int backend = socket(AF_INET, SOCK_STREAM, 0);
  std::size_t received = 0;
  if (connect(backend, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    const std::string request = "GET / HTTP/1.1\r\n\r\n";
    char answer[256];
    for (int left = Setting("LOOKUPS", 1); left > 0; --left) {
      send(backend, request.data(), request.size(), MSG_NOSIGNAL);
      received += recv(backend, answer, sizeof answer, 0);
    }
  }
  close(backend);
  return received;
}

OUT_OF_LINE std::size_t AppendJournal(int) {
  const int journal = open("journal", O_WRONLY | O_CREAT, 0600);
  std::size_t written = 0;
  for (int left = Setting("JOURNAL_PAGES", 1); left > 0; --left) {
    written += write(journal, corpus.data(), 65536);
  }
  fdatasync(journal);
  close(journal);
  metrics.Count("written_bytes", static_cast<double>(written));
  return written;
}

pthread_mutex_t segments_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t shards_lock = PTHREAD_MUTEX_INITIALIZER;

OUT_OF_LINE std::size_t LookUpTerm(int n) {
  pthread_mutex_lock(&segments_lock);
  const std::size_t place = corpus.find(std::to_string(n % 100));
  pthread_mutex_unlock(&segments_lock);
  return place;
}

OUT_OF_LINE std::size_t CompactSegments(int milliseconds) {
  pthread_mutex_lock(&segments_lock);
  std::this_thread::sleep_for(milliseconds * 1ms);
  pthread_mutex_unlock(&segments_lock);
  return 0;
}

OUT_OF_LINE std::size_t SplitShard(int) {
  pthread_mutex_lock(&shards_lock);
  std::this_thread::sleep_for(1s);
  pthread_mutex_lock(&segments_lock);
  pthread_mutex_unlock(&segments_lock);
  pthread_mutex_unlock(&shards_lock);
  return 0;
}

OUT_OF_LINE std::size_t MergeShards(int) {
  pthread_mutex_lock(&segments_lock);
  std::this_thread::sleep_for(1s);
  pthread_mutex_lock(&shards_lock);
  pthread_mutex_unlock(&shards_lock);
  pthread_mutex_unlock(&segments_lock);
  return 0;
}

class QueryLog {
 public:
  OUT_OF_LINE void Append(int query) {
    const std::lock_guard lock(mutex_);
    queries_.push_back(query);
  }

  // Optimised, this ends in a jump to the unlock, which so has no frame of it above.
  OUT_OF_LINE void Flush() {
    const std::lock_guard lock(mutex_);
    queries_.clear();
    std::this_thread::sleep_for(200ms);
  }

 private:
  std::mutex mutex_;
  std::vector<int> queries_;
};

QueryLog query_log;

[[noreturn]] void RebuildSuggestions() {
  while (true) {
    std::this_thread::sleep_for(15s);
    for (int round = 0; round < 30; ++round) SuggestTerms(round);
    metrics.Count("jobs", 1);
  }
}

std::string Route(const std::string& route, int n) {
  static const std::map<std::string, std::size_t (*)(int)> handlers = {
      {"cart", RunQuery},           {"search", SuggestTerms},        {"signup", HashPassword},
      {"product", CachePreview},    {"export", ExportDocuments},     {"login", RememberSession},
      {"journal", AppendJournal},   {"availability", FetchDocument}, {"reserve", LookUpTerm},
      {"compact", CompactSegments}, {"split", SplitShard},           {"merge", MergeShards}};
  if (route == "metrics") return metrics.Show();
  if (route == "log") {
    query_log.Append(n);
  } else if (route == "flush") {
    query_log.Flush();
  } else {
    return std::to_string(handlers.at(route)(n));
  }
  return "0";
}

int main() {
  for (int n = 0; n < 20000; ++n) corpus += "term" + std::to_string(n * 7919 % 3001) + " ";
  std::thread(RebuildSuggestions).detach();
  HttpServer(Setting("PORT", 8080), Route).Run(16);
}
