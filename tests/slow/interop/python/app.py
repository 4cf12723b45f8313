"""Profiles itself with Pyroscope's Python SDK, for the server at the given URL, until killed."""

import os
import sys
import time

import pyroscope


def hot_function():
    total = 0
    for step in range(500_000):
        total += step * step


pyroscope.configure(
    application_name="my.service",
    server_address=sys.argv[1],
    basic_auth_username="anyone",
    basic_auth_password=os.environ["PILOTLIGHT_TOKEN"],
    tags={"env": "test"},
    upload_interval=2,
)
while True:
    hot_function()
    time.sleep(0.1)
