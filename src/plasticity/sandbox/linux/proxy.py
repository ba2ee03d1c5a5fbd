"""A container's only way to the network: an HTTP proxy that keeps the host's own side closed."""

import errno
import os
import socket
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from plasticity.sandbox.linux.listener import join

ALLOWED = "PLASTICITY_PRIVATE_HOSTS"
"""Names of hosts on a private network that may be reached all the same, such as a mirror."""
MAX_HEAD_BYTES = 1 << 16
CONNECT_SECONDS = 30
PRIVATE = [
    ip_network(block)
    for block in ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
]
NEVER = [
    ip_network(block)
    for block in (
        *("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "192.0.0.0/24", "224.0.0.0/3"),
        *("::/96", "64:ff9b::/32", "2002::/16", "fe80::/9", "ff00::/8"),
        # Clouds keep a machine's keys here too.
        *("100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32"),
    )
]


def serve(connection: socket.socket) -> None:
    """Carry one CONNECT, or one plain HTTP request."""
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > MAX_HEAD_BYTES or not (more := connection.recv(1 << 16)):
            return
        received += more
    head, _, body = received.partition(b"\r\n\r\n")
    first, *headers = head.decode("latin-1").split("\r\n")
    try:
        method, target, version = first.split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        upstream = _connect(url.hostname or "", url.port or 80)
    except (OSError, ValueError) as error:
        status = "403 Forbidden" if isinstance(error, PermissionError) else "502 Bad Gateway"
        connection.sendall(f"HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{error}\n".encode())
        return
    with upstream:
        if method == "CONNECT":
            connection.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            path = url._replace(scheme="", netloc="").geturl() or "/"
            kept = [h for h in headers if not h.lower().startswith(("connection:", "proxy-"))]
            lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
            body = "\r\n".join(lines).encode("latin-1") + body
        upstream.sendall(body)
        join(connection, upstream)


def may_reach(name: str, text: str) -> bool:
    """Whether a host's name, with the address that it resolved to, is none of ours."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    if any(address in block for block in NEVER):
        return False
    allowed = os.environ.get(ALLOWED, "").lower().replace(",", " ").split()
    if name not in allowed and any(address in block for block in PRIVATE):
        return False
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((str(address), 0))  # Only this machine's own addresses can be bound.
        except OSError as error:
            return error.errno == errno.EADDRNOTAVAIL
    return False


def _connect(name: str, port: int) -> socket.socket:
    """The address that was checked is the one used, whatever the name resolves to next."""
    problem: OSError = PermissionError(f"{name} is this machine's or on a private network")
    for *_, address in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM):
        try:
            if may_reach(name, str(address[0])):
                upstream = socket.create_connection((str(address[0]), port), CONNECT_SECONDS)
                upstream.settimeout(None)
                return upstream
        except OSError as error:
            problem = error
    raise problem
