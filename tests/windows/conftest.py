"""Tests of what differs on Windows. Most run everywhere; `.ci/wine` runs all of them."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

# As a notebook does: it keeps each file open, and sums its S21 data whenever asked.
NOTEBOOK = """
import sys, h5py
files = {}
for line in sys.stdin:
    path = line.rstrip("\\n")
    if path not in files:
        files[path] = h5py.File(path)
    print(repr(complex(files[path]["entry/data/s21"][()].sum())), flush=True)
"""


@pytest.fixture
def notebook():
    """notebook(path) has another process open a scan for good, and returns the sum it reads."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-X", "utf8", "-c", NOTEBOOK], **pipes) as process:

        def read(path):
            print(path, file=process.stdin, flush=True)
            return complex(process.stdout.readline())

        yield read


@pytest.fixture
def background():
    """background("-c", script) starts Python, and kills it after the test."""
    with ExitStack() as stack:

        def start(*arguments):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [sys.executable, *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
            stack.callback(process.kill)
            return process

        yield start
