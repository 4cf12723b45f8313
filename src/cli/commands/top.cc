#include "analysis/top.h"

#include <climits>

#include "cli/reading/reading_flags.h"
#include "cli/terminal/answer.h"
#include "cli/terminal/top_table.h"

namespace pilotlight {
namespace {

constexpr int kRowsOnScreen = 20;

Result<bool> ParseSort(std::string_view text) {
  if (text == "self" || text == "total") return text == "total";
  return Fail(ErrorCode::kUsage, "cannot sort by '{}'; choose self or total", text);
}

class TopCommand final : public Command {
 public:
  About about() const override {
    return {Group::kRead, "top", "Rank functions, lines, libraries or labels, with 95% intervals",
            "pilotlight top http://localhost:4040 --from 1h --by library --cpu-price 0.04"};
  }

  void Declare(Flags& flags) override {
    reading_.Declare(flags);
    flags
        .AddParsed("--by", "KEY", "function (default), line, file, library, caller or label:NAME",
                   options_.by, Grouping::Parse)
        .words = "function line file library caller";
    flags.AddNumber("-n,--rows", "ROWS", "How many rows; 0 for all (20, or all in JSON)", rows_, 0,
                    INT_MAX);
    flags.AddParsed("--sort", "KEY", "self (default) or total", options_.by_total, ParseSort)
        .words = "self total";
    flags.AddParsed("--cpu-price", "PRICE", "Of a core-hour; adds the cost a month",
                    options_.cpu_price, ParsePrice);
    flags.AddParsed("--memory-price", "PRICE", "Of a GiB-hour; adds the cost a month",
                    options_.memory_price, ParsePrice);
  }

  Result<int> Run() override {
    options_.limit = rows_ >= 0 ? rows_ : reading_.json ? 0 : kRowsOnScreen;
    ASSIGN_OR_RETURN(const Reading reading, reading_.Open());
    ASSIGN_OR_RETURN(const Top top, QueryTop(*reading.source, reading.selection, options_));
    return PrintAnswer(top, reading_.json, PrintTop);
  }

 private:
  ReadingFlags reading_;
  TopOptions options_;
  int rows_ = -1;
};

const Registration<TopCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
