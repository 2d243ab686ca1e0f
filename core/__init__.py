"""Numerics and search. No sockets, no clock, no printing."""
