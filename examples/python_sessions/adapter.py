"""Connects the session store to `cordc test`: one JSON object per line."""

import json
import sys

from sessions import SessionStore


def send(message: dict[str, object]) -> None:
    print(json.dumps(message), flush=True)


def expired(token: str) -> None:
    send({"event": "Expired", "args": [token]})


def main() -> None:
    store = SessionStore(expired)
    for line in sys.stdin:
        request = json.loads(line)
        result = None
        try:
            if request["op"] == "reset":
                store = SessionStore(expired)
            elif request["op"] == "wait":
                store.advance(request["ms"])
            else:
                result = getattr(store, request["action"].lower())(*request["args"])
        except Exception as error:  # noqa: BLE001 - any exception fails the test
            send({"error": repr(error)})
        else:
            # The store has no threads, so every event has been sent by now.
            send({"ok": result, "settled": True})


if __name__ == "__main__":
    main()
