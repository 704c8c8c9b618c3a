"""Lets Python reach its own servers when it runs as one of the sandbox's accounts on Windows.

The firewall lets an account connect only to the ports in QIMING_LOCAL_PORTS. A TCP socket that asks
for any free port on the loopback is given one of those. asyncio cannot start without such a socket.
Commands get this file as sitecustomize.py. It enforces nothing.
"""
import importlib.machinery
import importlib.util
import os
import socket
import sys

first, last = map(int, os.environ.get("QIMING_LOCAL_PORTS", "1-0").split("-"))
plain_bind = socket.socket.bind


def bind(self, address):
    if self.type == socket.SOCK_STREAM and address in (("127.0.0.1", 0), ("localhost", 0)):
        # On Windows this option would let it take a port that is in use, such as the proxy's.
        self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
        for port in range(last, first - 1, -1):
            try:
                return plain_bind(self, (address[0], port))
            except OSError:
                pass
    return plain_bind(self, address)


socket.socket.bind = bind

# This file hides any other of its name, which must still run.
here = os.path.dirname(os.path.abspath(__file__))
others = [folder for folder in sys.path if os.path.abspath(folder) != here]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
