"""An adapter for `conform run --adapter`. Copy this file beside your reader, and end that with:

    serve("my-reader", "1.0", ["p64"], {"open": lambda request: load(request["file"])})

A handler gets the request, and returns a dict of what its reply adds (any other value adds nothing).
It raises Reject for a file that is invalid, and Unsupported for a feature that it lacks.
"""

import json
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

Message = dict[str, Any]


class Reject(Exception):
    """The file is invalid. `error_class` is optional: "Bounds", "Parse" and so on."""

    def __init__(self, message: str, error_class: str | None = None) -> None:
        super().__init__(message)
        self.error_class = error_class


class Unsupported(Exception):
    """The file may be valid, but needs something that this implementation lacks."""


def answer(handler: Callable[[Message], object], request: Message) -> Message:
    try:
        result = handler(request)
        return {"status": "ok", **(result if isinstance(result, dict) else {})}
    except Reject as error:
        return {"status": "reject", "class": error.error_class, "message": str(error)}
    except Unsupported as error:
        return {"status": "unsupported", "message": str(error)}
    except Exception:  # A bug is not a rejection.
        return {"status": "error", "message": traceback.format_exc()}


def serve(
    name: str,
    version: str,
    formats: list[str],
    handlers: Mapping[str, Callable[[Message], object]],
    **more: object,  # for the reply to `hello`, such as arithmetic="f16"
) -> None:
    hello = {"name": name, "version": version, "formats": formats, "ops": list(handlers), **more}
    operations = {"hello": lambda _: hello, **handlers}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = answer(operations[request["op"]], request)
        print(json.dumps({**reply, "id": request["id"]}), flush=True)


def judge_file(read: Callable[[str], object], path: str) -> int:
    """For file mode: 0 accepts and 1 rejects. A fault of our own must not look like a rejection."""
    reply = answer(lambda _: read(path), {})
    print(reply.get("message", "accepted"), file=sys.stderr)
    return {"ok": 0, "reject": 1, "unsupported": 1}.get(reply["status"], 2)
