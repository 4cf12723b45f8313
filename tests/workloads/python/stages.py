"""Fixed work in five stages. The argument multiplies that of `encode`, which has 15%."""

import sys


def parse(rounds):
    for number in range(rounds):
        int(str(number))


def look_up(rounds):
    table = {}
    for number in range(rounds):
        table[number % 1021] = table.get(number % 1019, 0) + 1


def rank(rounds):
    best = 0
    for number in range(rounds):
        best = max(best, number * 31 % 977)


def encode(rounds):
    value = 0
    for number in range(rounds):
        value = (value * 41 + number) & 0xFFFF


def send_reply(rounds):
    parts = []
    for number in range(rounds):
        parts.append(f"{number}")


for _ in range(20):
    parse(20_000)
    look_up(20_000)
    rank(20_000)
    encode(int(26_000 * float(sys.argv[1])))
    send_reply(20_000)
