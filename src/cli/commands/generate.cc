#include <algorithm>
#include <array>

#include "base/file.h"
#include "cli/command.h"
#include "cli/usage/completions.h"
#include "cli/usage/manual.h"
#include "reports/schema.h"

namespace pilotlight {
namespace {

struct Generator {
  std::string_view name;
  std::string (*generate)(std::span<const Description>);
};

constexpr std::array<Generator, 6> kGenerators{
    {{"bash", BashCompletions},
     {"zsh", ZshCompletions},
     {"fish", FishCompletions},
     {"man", ManPage},
     {"markdown",
      [](std::span<const Description> commands) {
        return MarkdownReference(commands) + MarkdownSchema();
      }},
     {"typescript", [](std::span<const Description>) { return TypeScriptSchema(); }}}};
constexpr std::string_view kNames = "bash zsh fish man markdown typescript";

Result<const Generator*> FindGenerator(std::string_view name) {
  const auto* found = std::ranges::find(kGenerators, name, &Generator::name);
  if (found != kGenerators.end()) return found;
  return Fail(ErrorCode::kUsage, "there is no '{}'; choose from: {}", name, kNames);
}

class GenerateCommand final : public Command {
 public:
  About about() const override {
    return {Group::kManage, "generate", "Print a shell's completions, or the manual",
            "source <(pilotlight generate bash)"};
  }

  void Declare(Flags& flags) override {
    Flags::Flag& what = flags.AddParsed(
        "WHAT", "", "bash, zsh, fish, man, markdown, or typescript for the API's types", generator_,
        FindGenerator);
    what.required = true;
    what.words = kNames;
  }

  Result<int> Run() override {
    RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, generator_->generate(DescribeCommands())));
    return kExitOk;
  }

 private:
  const Generator* generator_ = nullptr;
};

const Registration<GenerateCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
