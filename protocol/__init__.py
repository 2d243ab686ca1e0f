"""Typed messages, their msgpack codec, keys and socket set-up."""
