import os
import socket
import subprocess
import sys

import pytest

NOBODY = 65534
MAKE_SOCKET = f"""
import array, os, socket, sys
os.setuid({NOBODY})
made = socket.socket(int(sys.argv[1]))
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])
"""


@pytest.fixture
def strangers_socket():
    """Connects to an address as another account. A socket belongs to whoever made it."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as another account")

    def connect(address, family=socket.AF_INET):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            words = [sys.executable, "-S", "-c", MAKE_SOCKET, str(family.value)]
            subprocess.run(words, stdin=theirs, check=True)
            _, (descriptor,), _, _ = socket.recv_fds(ours, 1, 1)
        connection = socket.socket(fileno=descriptor)
        connection.connect(address)
        return connection

    return connect
