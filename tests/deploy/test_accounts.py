import os
import socket

import pytest

from ultracker.deploy.accounts import account_of, is_owner


@pytest.mark.parametrize(
    ("host", "family"), [("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)]
)
def test_a_connection_is_the_owners_only_while_the_owner_holds_it(host, family, strangers_socket):
    with socket.create_server((host, 0), family=family) as listener:
        server = listener.getsockname()[:2]
        with socket.create_connection(server) as ours, strangers_socket(server, family) as theirs:
            clients = [each.getsockname()[:2] for each in (ours, theirs)]
            assert account_of(clients[0], server) == os.geteuid()
            assert account_of(clients[1], server) not in (os.geteuid(), None)
            assert [is_owner(client, server) for client in clients] == [True, False]
        # The kernel lists closed sockets as root's, and answers for a listener from any address.
        assert not any(is_owner(client, server) for client in (*clients, server))


def test_nobody_is_the_owner_on_a_system_that_cannot_tell(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        with socket.create_connection(server) as ours:
            assert is_owner(ours.getsockname(), server)
            monkeypatch.delattr(socket, "AF_NETLINK")
            assert not is_owner(ours.getsockname(), server)
