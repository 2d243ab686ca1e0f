"""Brings what older releases stored up to today's format: model files, and finished jobs in a journal."""

from typing import Any

import msgpack

from svmfleet.core.blend import Blend
from svmfleet.protocol.codec import DecodeError, encode


def from_format_1(packed: bytes, *path: str) -> bytes:
    """Format 1 had no blend: each target belonged to one expansion. `path` leads to the predictor."""
    try:
        holder = whole = msgpack.unpackb(packed, strict_map_key=False)
        for key in path[:-1]:
            holder = holder[key]
        old: dict[str, Any] = holder[path[-1]]
        members = [{"type": "Expansion", **expansion} for expansion in old["expansions"]]
        blend = Blend.plain([tuple(member["targets"]) for member in members], old["classes"])
    except (LookupError, TypeError, ValueError) as error:
        raise DecodeError(f"not of format 1: {error!r:.200}") from None
    holder[path[-1]] = {"members": members, "blend": blend}
    return encode(whole)
