// The tests know these functions' line numbers. Those local to the unit have no symbol in DWARF.

volatile int sink;

namespace shop {
namespace {
struct Till {
  [[gnu::always_inline]] void Ring(int price) { sink = price * 7; }
};
}  // namespace

template <class Price>
[[gnu::always_inline]] inline void Pay(Price price) {
  Till().Ring(price);
}

void Sell(int price) {
  const auto pay = [&]() __attribute__((always_inline)) { Pay(price); };
  pay();
}
}  // namespace shop

int main(int argc, char**) { shop::Sell(argc); }
