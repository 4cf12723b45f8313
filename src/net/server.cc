#include "net/server.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "net/connection.h"

namespace pilotlight::net {
namespace {

// Keys of epoll events. Every other key is a connection's number.
constexpr std::uint64_t kListenerKey = 0;
constexpr std::uint64_t kWakeKey = 1;

// How long clients get to take their last answers when the server stops.
constexpr Duration kShutdownGrace = 2s;

// Raises the limit on descriptors, and returns how many connections leave half of them for files.
std::size_t MaxConnections() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return SIZE_MAX;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return (setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit).rlim_cur / 2;
}

}  // namespace

// One thread accepts connections, watches them for hang-ups, and alone creates and destroys them.
class Server::State {
 public:
  Result<> Bind(const ServerOptions& options) {
    context_.limits = options.limits;
    context_.limits.connections = std::min(options.limits.connections, MaxConnections());
    if (!options.certificate.empty() || !options.private_key.empty()) {
      RETURN_IF_ERROR(UseCertificate(options));
    }
    ASSIGN_OR_RETURN(listener_, Listen(options.endpoint));
    address =
        Url{.tls = context_.tls.load() != nullptr, .endpoint = LocalEndpoint(listener_.get())};
    poller_.Reset(epoll_create1(EPOLL_CLOEXEC));
    wake_.Reset(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!poller_ || !wake_) return FailErrno(errno, "cannot set up the server");
    return {};
  }

  Result<> UseCertificate(const ServerOptions& options) {
    ASSIGN_OR_RETURN(const auto tls, TlsContext::Create(options.certificate, options.private_key));
    context_.tls = std::make_shared<const TlsContext>(tls);
    return {};
  }

  void Start(Service& service) {
    context_.service = &service;
    Watch(listener_.get(), EPOLLIN, kListenerKey);
    Watch(wake_.get(), EPOLLIN, kWakeKey);
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) HandleEvents();
      CloseAll();
    });
  }

  void Stop() {
    if (!acceptor_.joinable()) return;
    acceptor_.request_stop();
    eventfd_write(wake_.get(), 1);
    acceptor_.join();
  }

  Url address;

 private:
  struct Worker {
    std::unique_ptr<Connection> connection;
    std::jthread thread;
  };

  void Watch(int fd, std::uint32_t events, std::uint64_t key) {
    epoll_event event{.events = events, .data = {.u64 = key}};
    epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &event);
  }

  void HandleEvents() {
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(poller_.get(), events.data(), events.size(), -1);
    for (int index = 0; index < count; ++index) {
      const std::uint64_t key = events.at(index).data.u64;
      if (key == kListenerKey) {
        AcceptOne();
      } else if (key == kWakeKey) {
        ReapFinished();
      } else if (const auto worker = workers_.find(key); worker != workers_.end()) {
        worker->second.connection->Cancel();
      }
    }
  }

  void AcceptOne() {
    UniqueFd socket = Accept(listener_.get());
    if (!socket) {
      if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) ShedLoad();
      return;
    }
    if (workers_.size() >= context_.limits.connections && !EvictLongestWaiting()) return;
    const std::uint64_t key = ++last_key_;
    Watch(socket.get(), EPOLLRDHUP | EPOLLONESHOT, key);
    auto connection = std::make_unique<Connection>(std::move(socket), context_);
    try {
      std::jthread thread(&State::Serve, this, connection.get(), key);
      workers_.try_emplace(key, std::move(connection), std::move(thread));
    } catch (const std::system_error&) {  // No more threads are allowed.
      ShedLoad();
    }
  }

  void ShedLoad() {
    EvictLongestWaiting();
    std::this_thread::sleep_for(10ms);
  }

  bool EvictLongestWaiting() {
    const auto since = [](const auto& entry) { return entry.second.connection->waiting_since(); };
    const auto oldest = std::ranges::min_element(workers_, {}, since);
    if (oldest == workers_.end() || since(*oldest) == Deadline::max()) return false;
    oldest->second.connection->Interrupt(SHUT_RDWR);
    return true;
  }

  // On the connection's own thread.
  void Serve(Connection* connection, std::uint64_t key) {
    try {
      connection->Serve();
    } catch (const std::exception& problem) {
      LogWarning("dropped a connection: {}", problem.what());
    }
    const std::scoped_lock lock(mutex_);
    finished_.push_back(key);
    finished_grew_.notify_one();
    eventfd_write(wake_.get(), 1);
  }

  void ReapFinished() {
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    std::unique_lock lock(mutex_);
    const std::vector<std::uint64_t> keys = std::exchange(finished_, {});
    lock.unlock();
    for (const std::uint64_t key : keys) workers_.erase(key);
  }

  void CloseAll() {
    listener_.Reset();
    for (auto& [key, worker] : workers_) worker.connection->Interrupt(SHUT_RD);
    std::unique_lock lock(mutex_);
    finished_grew_.wait_for(lock, kShutdownGrace,
                            [this] { return finished_.size() == workers_.size(); });
    lock.unlock();
    for (auto& [key, worker] : workers_) worker.connection->Interrupt(SHUT_RDWR);
    workers_.clear();
  }

  ServerContext context_;
  UniqueFd listener_;
  UniqueFd poller_;
  UniqueFd wake_;
  std::uint64_t last_key_ = kWakeKey;
  std::map<std::uint64_t, Worker> workers_;

  std::mutex mutex_;
  std::vector<std::uint64_t> finished_;
  std::condition_variable finished_grew_;

  std::jthread acceptor_;
};

Result<std::unique_ptr<Server>> Server::Bind(const ServerOptions& options) {
  auto state = std::make_unique<State>();
  RETURN_IF_ERROR(state->Bind(options));
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}
Server::~Server() { Stop(); }

const Url& Server::url() const { return state_->address; }
void Server::Start(Service& service) { state_->Start(service); }
Result<> Server::UseCertificate(const ServerOptions& options) {
  return state_->UseCertificate(options);
}
void Server::Stop() { state_->Stop(); }

}  // namespace pilotlight::net
