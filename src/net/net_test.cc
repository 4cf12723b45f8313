#include <arpa/inet.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <functional>
#include <future>
#include <semaphore>
#include <thread>

#include "base/testing/support.h"
#include "net/client.h"
#include "net/grpc.h"
#include "net/multipart.h"
#include "net/peer.h"
#include "net/server.h"
#include "net/status.h"
#include "net/stream.h"

namespace pilotlight::net {
namespace {

using namespace std::string_literals;

Deadline InAMinute() { return Clock::now() + 60s; }

UniqueFd ConnectToLoopback(std::uint16_t port) {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  return fd;
}

void SendAll(Stream& stream, std::string_view bytes) {
  while (!bytes.empty()) bytes.remove_prefix(Must(stream.SendSome(bytes, InAMinute())));
}

// A server that sends whatever a test gives it, once a request's head has come.
struct RawServer {
  UniqueFd listener = Must(Listen({"127.0.0.1", 0}));
  Url url{.endpoint = LocalEndpoint(listener.get())};

  Stream Next() const {
    Must(WaitUntilReady(listener.get(), POLLIN, InAMinute()));
    return Stream(Accept(listener.get()));
  }
  static std::string Answer(Stream& stream, std::string_view bytes) {
    while (!stream.input().contains("\r\n\r\n") && Must(stream.Receive(InAMinute())) > 0) {
    }
    std::string request(stream.input());
    stream.Consume(request.size());
    SendAll(stream, bytes);
    return request;
  }
};

// Echoes bodies, unless a test sets `handler`.
class ServerTest : public testing::Test, public Service {
 protected:
  std::optional<Response> CheckHead(const Request& head) override {
    if (head.path == "/closed") return ErrorResponse(kUnauthenticated, "no entry");
    return std::nullopt;
  }
  Response Handle(Request request) override { return handler(request); }
  Response Refuse(const Request&, const Error& error) override { return ErrorResponse(error); }

  void Start() {
    server = Must(Server::Bind(options));
    server->Start(*this);
  }
  Client NewClient(const ClientOptions& chosen = {}) {
    return Must(Client::Create(server->url(), chosen));
  }
  Stream Open(std::string_view bytes) {
    Stream stream(ConnectToLoopback(server->url().endpoint.port));
    SendAll(stream, bytes);
    return stream;
  }
  static std::string ReadToEnd(Stream stream) {
    const Deadline deadline = InAMinute();
    while (stream.Receive(deadline).value_or(0) > 0) {
    }
    EXPECT_LT(Clock::now(), deadline);
    return std::string(stream.input());
  }

  // Makes the handler wait until its request is cancelled.
  void HoldRequests() {
    handler = [this](const Request& request) {
      entered.release();
      while (!request.cancel.stop_requested()) std::this_thread::sleep_for(1ms);
      left.release();
      return Response{.body = "cancelled"};
    };
  }

  std::function<Response(const Request&)> handler = [](const Request& request) {
    return Response{.body = request.body};
  };
  std::counting_semaphore<> entered{0};
  std::counting_semaphore<> left{0};
  ServerOptions options{.endpoint = {"127.0.0.1", 0}};
  std::unique_ptr<Server> server;
};

TEST_F(ServerTest, CarriesAnyTextAndLargeBodies) {
  const std::string odd = "a b&c=d+%zz\r\n?#é";
  handler = [&odd](const Request& request) {
    EXPECT_EQ(request.path, "/" + odd);
    EXPECT_EQ(request.query.Get(odd), odd);
    EXPECT_EQ(request.peer.owner, geteuid());
    return Response{.headers = {{"note", "one\r\nforged: two"}}, .body = request.body};
  };
  Start();
  const Request request{"POST", "/" + odd, {{odd, odd}}, {}, std::string(5 << 20, 'x')};
  const Response response = Must(NewClient().Send(request));
  EXPECT_TRUE(response.body == request.body);
  EXPECT_FALSE(response.headers.Has("forged"));
}

TEST_F(ServerTest, ReadsChunksAndPipelinedRequests) {
  Start();
  const std::string answers =
      ReadToEnd(Open("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n"
                     "3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n"
                     "POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: 4\r\n\r\nlast"));
  EXPECT_TRUE(answers.starts_with("HTTP/1.1 100")) << answers;
  EXPECT_TRUE(answers.contains("\r\n\r\nabcdeHTTP/1.1 200")) << answers;
  EXPECT_TRUE(answers.ends_with("\r\n\r\nlast")) << answers;
}

TEST_F(ServerTest, RefusesWhatIsMalformedOrPastALimit) {
  options.limits.body_bytes = 1000;
  Start();
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  std::string many = "GET / HTTP/1.1\r\n";
  for (int field = 0; field < 257; ++field) many += "a: b\r\n";
  const std::string endless(200'000, '1');
  for (const auto& [request, status] : std::vector<std::pair<std::string, std::string>>{
           {"\x16\x03\x01 hello\r\n\r\n", "400"},
           {"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", "400"},
           {"GET / HTTP/1.1\r\nContent-Length: 1\r\n\r\n", "400"},
           {"GET / HTTP/1.1\r\nLong: " + endless, "413"},
           {many + "\r\n", "413"},
           {"POST / HTTP/1.1\r\nContent-Length: 1001\r\n\r\n", "413"},
           {chunked + "ffff\r\n" + std::string(2000, 'x'), "413"},
           {fmt::format("{}1;{}", chunked, endless), "413"}}) {
    EXPECT_EQ(ReadToEnd(Open(request)).substr(9, 3), status) << request.substr(0, 60);
  }
}

TEST_F(ServerTest, AClientThatIsStillSendingLearnsWhyItWasRefused) {
  Start();
  const Request request{.method = "POST", .path = "/closed", .body = std::string(16 << 20, 'x')};
  EXPECT_EQ(Must(NewClient().Send(request)).status, 401);
}

TEST_F(ServerTest, GivesUpOnSilentClients) {
  options.limits = {.idle_timeout = 50ms, .head_timeout = 50ms, .body_timeout = 50ms};
  Start();
  EXPECT_EQ(ReadToEnd(Open("")), "");
  // On a busy machine even the first bytes may be late, so only the end is certain.
  ReadToEnd(Open("GET / HT"));
  ReadToEnd(Open("GET / HTTP/1.1\r\n\r\n"));
  ReadToEnd(Open("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"));
  ReadToEnd(Open("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"));
}

TEST_F(ServerTest, SilentClientsMakeRoomForOthers) {
  options.limits.connections = 4;
  options.limits.head_timeout = 10min;
  Start();
  std::vector<Stream> silent;
  while (silent.size() < 20) silent.push_back(Open(""));
  EXPECT_EQ(Must(NewClient().Send({})).status, 200);
  EXPECT_EQ(ReadToEnd(std::move(silent.front())), "");
}

TEST_F(ServerTest, BoundsAllBodiesTogether) {
  options.limits.buffered_bytes = 1000;
  HoldRequests();
  Start();
  const Stream holder =
      Open("POST / HTTP/1.1\r\nContent-Length: 600\r\n\r\n" + std::string(600, 'x'));
  entered.acquire();
  EXPECT_EQ(Must(NewClient().Send({.method = "POST", .body = std::string(600, 'x')})).status, 503);
}

TEST_F(ServerTest, CancellingAClientCancelsItsRequest) {
  HoldRequests();
  Start();
  std::stop_source stop;
  auto answer = std::async([&] { return NewClient().Send({.cancel = stop.get_token()}); });
  entered.acquire();
  stop.request_stop();
  EXPECT_TRUE(FailsWith(answer.get(), "cancelled"));
  EXPECT_TRUE(left.try_acquire_for(60s));
}

TEST_F(ServerTest, StopEndsEveryConnection) {
  HoldRequests();
  Start();
  Stream idle = Open("");
  Stream busy = Open("GET / HTTP/1.1\r\n\r\n");
  entered.acquire();
  server->Stop();
  EXPECT_TRUE(left.try_acquire());
  EXPECT_EQ(ReadToEnd(std::move(idle)), "");
  ReadToEnd(std::move(busy));
}

TEST_F(ServerTest, AClientOutlivesARestart) {
  Start();
  const Client client = NewClient();
  Must(client.Send({}));
  options.endpoint = server->url().endpoint;
  EXPECT_TRUE(FailsWith(Server::Bind(options), "already in use"));
  server.reset();
  Start();
  EXPECT_EQ(Must(client.Send({})).status, 200);
  server.reset();
  EXPECT_EQ(client.Send({}).error().code, ErrorCode::kUnavailable);
}

TEST_F(ServerTest, AClientStopsAtItsLimits) {
  Start();
  const Request request{.method = "POST", .body = std::string(100'000, 'x')};
  EXPECT_EQ(NewClient({.max_response_bytes = 99'999}).Send(request).error().code,
            ErrorCode::kTooLarge);
  const Client client = NewClient({.max_response_bytes = 100'000});
  const auto reserve = [](std::size_t bytes) {
    return bytes < 50'000 ? Result<>() : Fail("no room");
  };
  EXPECT_EQ(client.Send(request, reserve).error().message, "no room");
  EXPECT_EQ(Must(client.Send(request)).body.size(), 100'000U);
}

TEST(Client, GivesUpOnASilentServerAndNamesNoSecret) {
  RawServer server;
  server.url.password = "secret";
  server.url.query.Add("key", "secret");
  const Error error = Must(Client::Create(server.url, {.timeout = 50ms})).Send({}).error();
  EXPECT_EQ(error.code, ErrorCode::kUnavailable);
  EXPECT_EQ(error.message, server.url.ToString() + ": the connection timed out");
}

TEST(Client, ReusesItsConnectionAndSendsOnlyTheHeadersGiven) {
  RawServer server;
  server.url.user = "user";
  server.url.password = "pass!";
  const Client client = Must(Client::Create(server.url));
  auto bodies = std::async(std::launch::async, [&client] {
    const Response first = Must(client.Send({.method = "POST", .headers = {{"a", "b\r\nc: d"}}}));
    return first.body + std::string(first.headers.Get("note")) + Must(client.Send({})).body;
  });
  {
    Stream stream = server.Next();
    const std::string head = LowerCase(
        RawServer::Answer(stream, "HTTP/1.1 200 OK\r\nNOTE: 2\r\nContent-Length: 1\r\n\r\n1"));
    EXPECT_TRUE(head.contains("\r\nauthorization: basic dxnlcjpwyxnziq==\r\n")) << head;
    EXPECT_TRUE(head.contains("\r\na: b  c: d\r\n") && !head.contains("content-type")) << head;
    RawServer::Answer(stream, "HTTP/1.0 200 OK\r\n\r\n3");  // Its body ends with the connection.
  }
  EXPECT_EQ(bodies.get(), "123");
}

TEST(Peer, AClosedSocketHasNoOwner) {
  const UniqueFd listener = Must(Listen({"127.0.0.1", 0}));
  UniqueFd client = ConnectToLoopback(LocalEndpoint(listener.get()).port);
  Must(WaitUntilReady(listener.get(), POLLIN, InAMinute()));
  const UniqueFd accepted = Accept(listener.get());
  EXPECT_EQ(IdentifyPeer(accepted.get()).owner, geteuid());
  client.Reset();
  EXPECT_TRUE(IdentifyPeer(accepted.get()).local);
  EXPECT_EQ(IdentifyPeer(accepted.get()).owner, std::nullopt);
}

TEST(Url, KeepsSecretsOutOfItsText) {
  const Url url = Must(Url::Parse("HTTPS://me:p%40ss@[::1]/a%20b/?key=secret#end"));
  EXPECT_EQ(url.password, "p@ss");
  EXPECT_EQ(url.query.Get("key"), "secret");
  EXPECT_EQ(url.ToString(), "https://[::1]:443/a%20b");
  for (const char* bad : {"host:80", "http://", "http://a:b", "http://a:70000", "http://a b/"}) {
    EXPECT_FALSE(Url::Parse(bad)) << bad;
  }
}

TEST(Endpoint, KnowsLoopback) {
  for (const char* own : {"localhost", "LOCALHOST:1", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]"}) {
    EXPECT_TRUE(Must(Endpoint::Parse(own, 0)).IsLoopback()) << own;
  }
  for (const char* other : {"", "0.0.0.0", "[::]", "127.0.0.1.example", "localhost.example"}) {
    EXPECT_FALSE(Must(Endpoint::Parse(other, 0)).IsLoopback()) << other;
  }
}

TEST(Multipart, FindsPartsByName) {
  const std::string type = "multipart/form-data; charset=x; Boundary=\"b;1\"";
  const std::string form =
      "--b;1\r\nContent-Disposition: form-data; filename=\"name=x\"; name=\"profile\"\r\n\r\n"
      "\r\n--b\r\n--b;1\r\ncontent-disposition: form-data; name=empty\r\n\r\n\r\n--b;1--\r\n";
  EXPECT_EQ(Must(ParseMultipart(type, form)), (FormParts{{"profile", "\r\n--b"}, {"empty", ""}}));
  EXPECT_TRUE(FailsWith(ParseMultipart(type, form.substr(0, 90)), "cut short"));
  EXPECT_TRUE(FailsWith(ParseMultipart("multipart/form-data", form), "boundary"));
}

TEST(Grpc, UnframesOneMessage) {
  Request request{.headers = {{"grpc-encoding", "gzip"}}, .body = "\1\0\0\0\2hi"s};
  Must(UnframeGrpc(request));
  EXPECT_EQ(request.body, "hi");
  EXPECT_EQ(request.headers.Get("content-encoding"), "gzip");
  request.body = "\0\0\0\0\3hi"s;
  EXPECT_FALSE(UnframeGrpc(request));
}

}  // namespace
}  // namespace pilotlight::net
