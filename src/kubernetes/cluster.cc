#include "kubernetes/cluster.h"

#include <unistd.h>
#include <yaml.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/base64.h"
#include "base/file.h"
#include "base/log.h"

namespace pilotlight::kubernetes {
namespace {

constexpr std::size_t kMaxFileBytes = 16 << 20;
constexpr std::string_view kAccount = "/var/run/secrets/kubernetes.io/serviceaccount";

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A node of a YAML document, or a missing one.
struct YamlNode {
  yaml_document_t* document;
  yaml_node_t* node;

  bool Is(yaml_node_type_t type) const { return node != nullptr && node->type == type; }
  YamlNode At(int index) const { return {document, yaml_document_get_node(document, index)}; }

  std::string Text() const {
    if (!Is(YAML_SCALAR_NODE)) return "";
    return {reinterpret_cast<const char*>(node->data.scalar.value), node->data.scalar.length};
  }
  YamlNode operator[](std::string_view key) const {
    if (!Is(YAML_MAPPING_NODE)) return At(0);
    const auto& pairs = node->data.mapping.pairs;
    for (const yaml_node_pair_t& pair : std::span(pairs.start, pairs.top)) {
      if (At(pair.key).Text() == key) return At(pair.value);
    }
    return At(0);
  }
  YamlNode Named(std::string_view name) const {
    if (!Is(YAML_SEQUENCE_NODE)) return At(0);
    const auto& items = node->data.sequence.items;
    for (const int item : std::span(items.start, items.top)) {
      if (At(item)["name"].Text() == name) return At(item);
    }
    return At(0);
  }
};

// It is inline under KEY-data, or in the file under KEY.
Result<std::string> ReadPem(const YamlNode& section, const std::string& key,
                            const std::filesystem::path& folder) {
  if (const std::string data = section[key + "-data"].Text(); !data.empty()) {
    if (auto pem = DecodeBase64(data)) return *std::move(pem);
    return Fail("{}-data is not base64", key);
  }
  const std::string path = section[key].Text();
  return path.empty() ? Result<std::string>() : ReadFile(folder / path, kMaxFileBytes);
}

Result<Cluster> ReadContext(const YamlNode& root, const std::filesystem::path& folder) {
  const YamlNode context = root["contexts"].Named(root["current-context"].Text())["context"];
  const YamlNode server = root["clusters"].Named(context["cluster"].Text())["cluster"];
  const YamlNode user = root["users"].Named(context["user"].Text())["user"];
  if (server["server"].Text().empty()) {
    return Fail("its current context names no server; see 'kubectl config use-context'");
  }
  // Running what a file names is not for a program that is root.
  if (user["exec"].Is(YAML_MAPPING_NODE) || user["auth-provider"].Is(YAML_MAPPING_NODE)) {
    return Fail(
        "credential plugins are not run; give its user a token, a tokenFile or a certificate");
  }
  Cluster cluster;
  ASSIGN_OR_RETURN(cluster.url, net::Url::Parse(server["server"].Text()));
  ASSIGN_OR_RETURN(cluster.client.trusted, ReadPem(server, "certificate-authority", folder));
  ASSIGN_OR_RETURN(cluster.client.certificate, ReadPem(user, "client-certificate", folder));
  ASSIGN_OR_RETURN(cluster.client.private_key, ReadPem(user, "client-key", folder));
  cluster.client.skips_verification = server["insecure-skip-tls-verify"].Text() == "true";
  cluster.client.token = user["token"].Text();
  if (const std::string file = user["tokenFile"].Text(); !file.empty()) {
    cluster.client.token_file = folder / file;
  }
  return cluster;
}

Result<Cluster> ReadKubeconfig(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
  yaml_document_t document;
  if (yaml_parser_load(&parser, &document) == 0) {
    return Fail("line {} is not YAML; check it with 'kubectl config view'",
                parser.problem_mark.line + 1);
  }
  Result<Cluster> cluster = ReadContext({&document, yaml_document_get_root_node(&document)},
                                        std::filesystem::path(path).parent_path());
  yaml_document_delete(&document);
  return cluster;
}

std::string NameOfHost() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return net::LowerCase(name.data());  // As the kubelet has it.
}

}  // namespace

Result<std::optional<Cluster>> FindCluster(const std::string& kubeconfig, std::string node) {
  const bool is_asked_for = !node.empty();
  if (node.empty()) node = Environment("NODE_NAME");
  if (!kubeconfig.empty()) {
    Result<Cluster> cluster = ReadKubeconfig(kubeconfig);
    if (!cluster) return Fail(cluster.error().While("--kubeconfig " + kubeconfig));
    cluster->node = node.empty() ? NameOfHost() : node;
    return *std::move(cluster);
  }
  const std::string host = Environment("KUBERNETES_SERVICE_HOST");
  const std::string token_file = fmt::format("{}/token", kAccount);
  if (host.empty() || access(token_file.c_str(), R_OK) != 0) {
    if (!is_asked_for) return std::nullopt;
    return Fail(ErrorCode::kUsage, "--node-name needs a pod's service account, or --kubeconfig");
  }
  if (node.empty()) {
    LogInfo("set NODE_NAME from spec.nodeName, and samples get their pods' labels");
    return std::nullopt;
  }
  Cluster cluster{
      .client = {.token_file = token_file, .ca_file = fmt::format("{}/ca.crt", kAccount)},
      .node = node,
      .is_in_pod = true};
  ASSIGN_OR_RETURN(cluster.url, net::Url::Parse(fmt::format(
                                    "https://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                                    Environment("KUBERNETES_SERVICE_PORT"))));
  return cluster;
}

}  // namespace pilotlight::kubernetes
