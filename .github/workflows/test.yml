name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      UV_NO_CACHE: "1" # with PyTorch's CPU build, keeps the job far below the runner's 14 GB
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make install
      - run: make test # includes the dry run of every target
      - run: make test-slow
