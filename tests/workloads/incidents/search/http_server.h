#pragma once

#include <arpa/inet.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

// Answers "GET /route/number" on loopback, from a pool of threads that share one epoll set.
class HttpServer {
 public:
  using Handler = std::string (*)(const std::string& route, int number);

  static sockaddr_in Loopback(int port) {
    return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  }

  HttpServer(int port, Handler handler) : handler_(handler) {
    const int on = 1;
    setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    const sockaddr_in address = Loopback(port);
    if (bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(listener_, 128) != 0) {
      std::perror("listening");
      std::abort();
    }
  }

  [[noreturn]] void Run(int workers) {
    while (workers-- > 0) std::thread(&HttpServer::Work, this).detach();
    while (true) Watch(EPOLL_CTL_ADD, accept(listener_, nullptr, nullptr));
  }

 private:
  void Watch(int operation, int client) const {
    epoll_event event{EPOLLIN | EPOLLONESHOT, {.fd = client}};
    epoll_ctl(epoll_, operation, client, &event);
  }

  void Work() const {
    while (true) {
      epoll_event event{};
      if (epoll_wait(epoll_, &event, 1, -1) == 1) Answer(event.data.fd);
    }
  }

  void Answer(int client) const {
    char request[1024] = {};
    char route[32] = {};
    int number = 0;
    if (read(client, request, sizeof request - 1) <= 0 ||
        std::sscanf(request, "GET /%31[a-z]/%d", route, &number) < 1) {
      close(client);
      return;
    }
    const std::string body = handler_(route, number);
    const std::string response =
        "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
    send(client, response.data(), response.size(), MSG_NOSIGNAL);
    Watch(EPOLL_CTL_MOD, client);
  }

  Handler handler_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int epoll_ = epoll_create1(0);
};
