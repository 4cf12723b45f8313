def pytest_addoption(parser):
    parser.addoption("--minutes", type=float, default=60, help="how long the soak lasts")
