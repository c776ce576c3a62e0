"""Which account holds the other end of a loopback connection. Linux says so: see sock_diag(7)."""

import os
import socket
import struct
from ipaddress import ip_address

Address = tuple[str, int]

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_ANY_STATE, _NO_COOKIE, _TCP_LISTEN = 2**32 - 1, 2**64 - 1, 10

_HEADER = struct.Struct("=IHH8x")  # nlmsghdr: length, type, flags
_REQUEST = struct.Struct("=BB2xI")  # inet_diag_req_v2: family, protocol, states; then the socket
_SOCKET = struct.Struct("!HH16s16s4xQ")  # inet_diag_sockid: both ports, both addresses, cookie
_ANSWER = struct.Struct("=xB62xII")  # inet_diag_msg: state, uid, inode


def is_owner(client: Address, server: Address) -> bool:
    """Whether this process's own account made the connection, or root, who may act for it."""
    return account_of(client, server) in (os.geteuid(), 0)


def account_of(client: Address, server: Address) -> int | None:
    """The user id of the socket at `client` that is connected to `server`; None if it is unknown.

    This asks for the one socket, where /proc/net/tcp would list every one on the machine.
    """
    source, destination = ip_address(client[0]), ip_address(server[0])
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ANY_STATE)
    request += _SOCKET.pack(client[1], server[1], source.packed, destination.packed, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + request)
            answer = kernel.recv(1024)
    except AttributeError, OSError:  # not Linux, or a sandbox that imitates only part of it
        return None
    if _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:  # there is no such socket
        return None
    state, uid, inode = _ANSWER.unpack_from(answer, _HEADER.size)
    # A socket that its program has closed has no inode, and is listed as root's.
    return uid if inode and state != _TCP_LISTEN else None
