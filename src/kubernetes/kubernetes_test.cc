#include <gmock/gmock.h>

#include <fstream>

#include "base/testing/support.h"
#include "kubernetes/cluster.h"
#include "kubernetes/pod_labeler.h"
#include "kubernetes/quantity.h"
#include "profile/pod_mark.h"

namespace pilotlight::kubernetes {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Pod PodWith(std::string_view metadata, std::string_view image = "registry:5000/shop") {
  return Must(ParsePodEvent(fmt::format(
                  R"({{"type":"ADDED","object":{{
      "metadata":{{{} "uid":"u","name":"shop-5d9-x","namespace":"sales"}},
      "spec":{{"containers":[{{"name":"app","image":"{}"}}]}},
      "status":{{"containerStatuses":[{{"name":"app","containerID":"containerd://c"}}]}}}}}})",
                  metadata, image)))
      .pod;
}

std::string OwnedBy(std::string_view kind, std::string_view name) {
  return fmt::format(R"("ownerReferences":[{{"controller":true,"kind":"{}","name":"{}"}}],)", kind,
                     name);
}

TEST(Pod, IsNamedAsTheConventionsSay) {
  const std::string deployment = OwnedBy("ReplicaSet", "shop-5d9");
  EXPECT_EQ(PodWith("").service, "shop-5d9-x");
  EXPECT_EQ(PodWith(deployment).service, "shop-5d9");
  EXPECT_EQ(PodWith(deployment + R"("labels":{"pod-template-hash":"5d9"},)").service, "shop");
  EXPECT_EQ(PodWith(OwnedBy("Job", "report-29012345")).service, "report");
  EXPECT_EQ(PodWith(OwnedBy("Job", "migrate-2")).service, "migrate-2");
  const std::string label = R"("labels":{"app.kubernetes.io/name":"store"},)";
  EXPECT_EQ(PodWith(deployment + label).service, "store");
  EXPECT_EQ(PodWith(label + R"("annotations":{"resource.opentelemetry.io/service.name":"till"},)")
                .service,
            "till");
}

TEST(Pod, TakesAVersionFromItsImage) {
  EXPECT_EQ(PodWith("").containers.at(0).version, "");
  EXPECT_EQ(PodWith("", "registry:5000/shop:1.4").containers.at(0).version, "1.4");
  EXPECT_EQ(PodWith("", "shop@sha256:ab").containers.at(0).version, "sha256:ab");
  EXPECT_EQ(PodWith("", "shop:1.4@sha256:ab").containers.at(0).version, "1.4@sha256:ab");
}

TEST(Quantity, IsReadInEveryNotation) {
  for (const auto& [text, amount] : std::map<std::string_view, double>{{"250m", 0.25},
                                                                       {"2", 2},
                                                                       {"1.5Gi", 3 << 29},
                                                                       {"129M", 129e6},
                                                                       {"12e6", 12e6},
                                                                       {"1E3", 1000},
                                                                       {"500u", 5e-4}}) {
    EXPECT_DOUBLE_EQ(ParseQuantity(text), amount) << text;
  }
  for (const char* text : {"", "Mi", "-1", "1 Mi", "1MB", "nan", "inf", "1e999", "9Pi"}) {
    EXPECT_EQ(ParseQuantity(text), 0) << text;
  }
}

TEST(Pod, RequestsWhatTheSchedulerSetsAside) {
  const auto asks = [](std::string_view cpu, std::string_view policy = "") {
    return fmt::format(R"({{"restartPolicy":"{}","resources":{{"requests":{{"cpu":"{}"}}}}}})",
                       policy, cpu);
  };
  const auto millicores = [&](const std::string& init, std::string_view more = "") {
    return Must(
               ParsePodEvent(fmt::format(
                   R"({{"type":"ADDED","object":{{"spec":{{{}"containers":[{},{},{{}}],"initContainers":[{}]}}}}}})",
                   more, asks("100m"), asks("0.2"), init)))
        .pod.requests.millicores;
  };
  EXPECT_EQ(millicores(asks("50m")), 300);
  EXPECT_EQ(millicores(asks("1")), 1000);
  EXPECT_EQ(millicores(asks("50m", "Always")), 350);
  EXPECT_EQ(millicores(asks("50m", "Always") + "," + asks("1")), 1050);
  EXPECT_EQ(millicores(asks("1") + "," + asks("50m", "Always")), 1000);
  EXPECT_EQ(millicores("", R"("overhead":{"cpu":"10m"},"resources":{"requests":{"cpu":"2"}},)"),
            2010);
}

TEST(PodIndex, HoldsRequestsUntilAPodFinishesOrGoes) {
  PodIndex pods;
  const auto held_in_an_hour = [&] { return pods.RequestsDuring({.from = Now() + 1h}).size(); };
  pods.Put({.uid = "a"});
  EXPECT_THAT(pods.RequestsDuring({.to = Now() - 1h}), ElementsAre());
  pods.Replace({{.uid = "a"}, {.uid = "b"}, {.uid = "c"}, {.uid = "d"}});
  EXPECT_EQ(held_in_an_hour(), 4);
  pods.Replace({{.uid = "a"}, {.uid = "b"}, {.uid = "c"}});
  pods.Put({.uid = "b", .has_finished = true});
  pods.Put({.uid = "c"}, /*is_deleted=*/true);
  EXPECT_EQ(held_in_an_hour(), 1);
}

class PodLabelerTest : public testing::Test, public Sink {
 protected:
  Result<> Write(const Batch& batch) override {
    for (const Sample& sample : batch.samples) {
      std::string& text = written_.emplace_back();
      for (const Label& label : batch.dictionary[sample.labels]) {
        text += fmt::format("{}={} ", batch.dictionary[label.name], batch.dictionary[label.value]);
      }
    }
    return {};
  }
  Result<> AddNames(const Names&) override { return {}; }

  static Batch BatchOf(std::initializer_list<LabelText> labels) {
    Batch batch{.types = {{"cpu", "nanoseconds"}}};
    batch.samples.push_back({.labels = batch.dictionary.AddLabels(labels), .value = {1}});
    return batch;
  }

  const Batch contained_ = BatchOf({{"container", "c"}, {pod_mark::kUid, "u"}});
  PodIndex pods_;
  std::vector<std::string> written_;
};

TEST_F(PodLabelerTest, KeepsABatchBackUntilItsContainerIsKnown) {
  PodLabeler labeler(pods_, {"n", {"host"}}, *this);
  Must(labeler.Write(contained_));
  EXPECT_THAT(written_, ElementsAre());
  pods_.Put(PodWith("", "shop:1"));
  pods_.Put(PodWith("", "shop:2"), /*is_deleted=*/true);
  Must(labeler.Write(BatchOf({})));
  EXPECT_THAT(written_, ElementsAre("container=c container_name=app image=shop:1 namespace=sales "
                                    "node=n pod=shop-5d9-x service_name=shop-5d9-x version=1 "
                                    "workload=shop-5d9-x ",
                                    "node=n "));
}

TEST_F(PodLabelerTest, LosesNothingForAPodThatNeverShows) {
  Must(PodLabeler(pods_, {}, *this).Write(contained_));
  PodLabeler impatient(pods_, {.patience = 0s}, *this);
  Must(impatient.Write(contained_));
  EXPECT_THAT(written_, ElementsAre("container=c ", "container=c "));
}

TEST_F(PodLabelerTest, HonoursADeclaredNameAndOptingOut) {
  PodLabeler labeler(pods_, {}, *this);
  pods_.Put(PodWith(""));
  Must(labeler.Write(
      BatchOf({{"container", "c"}, {"service_name", "own"}, {pod_mark::kNamed, "1"}})));
  pods_.Put(PodWith(R"("annotations":{"pilotlight/profile":"false"},)"));
  Must(labeler.Write(contained_));
  EXPECT_THAT(written_, ElementsAre(HasSubstr("service_name=own ")));
}

TEST_F(PodLabelerTest, GivesARequestTheNameThatItsPodsProcessesHave) {
  Pod pod = PodWith("");
  pod.requests.millicores = 100;
  pods_.Put(pod);
  Batch batch = BatchOf({{"container", "c"},
                         {pod_mark::kUid, "u"},
                         {"service_name", "own"},
                         {pod_mark::kNamed, "1"}});
  batch.range = {Now(), Now() + 5s};
  batch.samples.push_back(
      {.type = batch.AddType(*KnownType("__machine_time")),
       .labels = batch.dictionary.AddLabels({{"__capture", "m/a"}, {"zone", "z"}})});
  Must(PodLabeler(pods_, {.adds_requests = true}, *this).Write(batch));
  ASSERT_EQ(written_.size(), 3);
  EXPECT_EQ(written_[2],
            "namespace=sales pod=shop-5d9-x service_name=own workload=shop-5d9-x zone=z ");
}

TEST(Kubeconfig, GivesTheCurrentContextOrSaysWhatIsWrong) {
  const TempDir folder;
  const auto read = [&](std::string_view text) {
    std::ofstream(folder.path() + "/config") << text;
    return FindCluster(folder.path() + "/config", "n");
  };
  const std::string start =
      "\xef\xbb\xbf"
      "current-context: b\r\ncontexts: [{name: a}, {name: b, context: {cluster: c, user: u}}]\r\n"
      "clusters:\r\n- name: c\r\n  cluster: {server: 'https://[::1]:6443'}\r\n";
  const auto cluster = Must(read(start + "users: [{name: u, user: {tokenFile: t}}]"));
  EXPECT_EQ(cluster.value_or(Cluster()).url.endpoint.port, 6443);
  EXPECT_EQ(cluster.value_or(Cluster()).client.token_file, folder.path() + "/t");
  EXPECT_THAT(read(start + "users: [{name: u, user: {exec: {}}}]").error().message,
              HasSubstr("plugins are not run"));
  EXPECT_THAT(read("").error().message, HasSubstr("names no server"));
  EXPECT_THAT(read("a: [").error().message, HasSubstr("not YAML"));
}

}  // namespace
}  // namespace pilotlight::kubernetes
