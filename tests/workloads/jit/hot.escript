#!/usr/bin/env escript
-mode(compile).

main(_) -> churn(600000000, 1).

churn(0, Value) -> Value;
churn(Rounds, Value) -> churn(Rounds - 1, (Value * 31 + Rounds) rem 1000003).
